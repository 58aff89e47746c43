package account

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
)

// Use is what a folder is for, whatever its name.
type Use string

// The uses. Any other folder has the zero Use.
const (
	Inbox   Use = "inbox"
	Sent    Use = "sent"
	Drafts  Use = "drafts"
	Archive Use = "archive"
	// AllMail is Gmail's view of every message, and its place for archived ones.
	AllMail Use = "all"
)

// Folder is a folder that can be opened.
type Folder struct {
	Name string `json:"name"`
	Use  Use    `json:"use,omitempty"`
}

// Folders lists the folders, the inbox first. Where the server marks none for
// a use (RFC 6154), one with a usual name stands in.
func (s *Session) Folders() ([]Folder, error) {
	var options *imap.ListOptions
	if caps := s.client.Caps(); caps.Has(imap.CapSpecialUse) && caps.Has(imap.CapListExtended) {
		options = &imap.ListOptions{ReturnSpecialUse: true}
	}
	listed, err := s.client.List("", "*", options).Collect()
	if err = s.explain("listing folders", err); options != nil && errors.Is(err, ErrRefused) {
		listed, err = s.client.List("", "*", nil).Collect()
		err = s.explain("listing folders", err)
	}
	if err != nil {
		return nil, err
	}
	// Some servers leave the inbox out of the list.
	folders := []Folder{{"INBOX", Inbox}}
	guesses := map[Use]int{}
	for _, entry := range listed {
		has := func(want imap.MailboxAttr) bool {
			return slices.ContainsFunc(entry.Attrs, func(attr imap.MailboxAttr) bool { return strings.EqualFold(string(attr), string(want)) })
		}
		if has(imap.MailboxAttrNoSelect) || has(imap.MailboxAttrNonExistent) || strings.EqualFold(entry.Mailbox, "INBOX") {
			continue
		}
		folder := Folder{Name: entry.Mailbox}
		for _, use := range []Use{AllMail, Archive, Drafts, Sent} {
			if has(imap.MailboxAttr(`\` + use)) {
				folder.Use = use
			}
		}
		if guess := usualUse(strings.TrimPrefix(entry.Mailbox, "INBOX"+string(entry.Delim))); guess != "" && folder.Use == "" {
			guesses[guess] = len(folders)
		}
		folders = append(folders, folder)
	}
	for use, i := range guesses {
		if _, marked := find(folders, use); !marked {
			folders[i].Use = use
		}
	}
	return folders, nil
}

func usualUse(name string) Use {
	switch strings.ToLower(name) {
	case "sent", "sent items", "sent messages", "sent mail", "posta inviata", "inviata", "enviados", "elementos enviados",
		"gesendet", "gesendete elemente", "éléments envoyés", "envoyés", "已发送":
		return Sent
	case "drafts", "draft", "bozze", "borradores", "entwürfe", "brouillons", "草稿箱":
		return Drafts
	case "archive", "archives", "archivio", "archivo", "archiv":
		return Archive
	}
	return ""
}

func find(folders []Folder, uses ...Use) (Folder, bool) {
	for _, use := range uses {
		if i := slices.IndexFunc(folders, func(f Folder) bool { return f.Use == use }); i >= 0 {
			return folders[i], true
		}
	}
	return Folder{}, false
}

// Opened describes a folder when it was opened. UIDNEXT is left out: servers
// omit it or get it wrong.
type Opened struct {
	Validity uint32 // zero if the server gave none
	Messages uint32
}

// Examine opens a folder read-only.
func (s *Session) Examine(folder string) (Opened, error) { return s.open(folder, true) }

func (s *Session) open(folder string, readOnly bool) (Opened, error) {
	doing := fmt.Sprintf("opening the folder %q", folder)
	data, err := s.client.Select(folder, &imap.SelectOptions{ReadOnly: readOnly}).Wait()
	if err = s.explain(doing, err); errors.Is(err, ErrRefused) {
		// NetEase opens nothing for a client that has not named itself. Others
		// are not asked, as go-imap hangs up on some of their legal answers.
		if _, refusal := s.client.ID(&imap.IDData{Name: "chiusa", Version: "1"}).Wait(); refusal == nil {
			data, err = s.client.Select(folder, &imap.SelectOptions{ReadOnly: readOnly}).Wait()
			err = s.explain(doing, err)
		}
	}
	if err != nil {
		return Opened{}, err
	}
	return Opened{data.UIDValidity, data.NumMessages}, nil
}

// folderFor returns the folder for the first of the uses that has one.
func (s *Session) folderFor(uses ...Use) (folder Folder, err error) {
	if s.listed == nil {
		if s.listed, err = s.Folders(); err != nil {
			return folder, err
		}
	}
	folder, ok := find(s.listed, uses...)
	if !ok {
		return folder, fmt.Errorf("%w: the server has no %s folder; make one in your mail client", ErrNoFolder, uses[0])
	}
	return folder, nil
}

// Append files a message, whose lines end in CRLF, in Sent or Drafts.
func (s *Session) Append(use Use, raw []byte) error {
	folder, err := s.folderFor(use)
	if err != nil {
		return err
	}
	options := &imap.AppendOptions{Flags: []imap.Flag{imap.FlagSeen}, Time: time.Now()}
	if use == Drafts {
		options.Flags = append(options.Flags, imap.FlagDraft)
	}
	command := s.client.Append(folder.Name, int64(len(raw)), options)
	_, writeErr := command.Write(raw)
	closeErr := command.Close()
	_, err = command.Wait()
	return s.explain(fmt.Sprintf("filing a message in %q", folder.Name), errors.Join(err, writeErr, closeErr))
}

// Place is where a message is on its server.
type Place struct {
	Folder   string
	Validity uint32
	UID      imap.UID
}

// reach opens a message's folder for writing, and checks that it is still there.
func (s *Session) reach(place Place) error {
	opened, err := s.open(place.Folder, false)
	if err != nil {
		return err
	}
	if opened.Validity != place.Validity || place.UID == 0 {
		return ErrMoved
	}
	uids, err := s.UIDs(imap.UIDSetNum(place.UID), time.Time{})
	if err == nil && len(uids) == 0 {
		return ErrMoved
	}
	return err
}

// Label sets a keyword on a message. It cannot set a flag such as \Deleted.
func (s *Session) Label(place Place, keyword string) error {
	if keyword == "" || strings.ContainsFunc(keyword, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`(){%*"\]`, r) }) {
		return fmt.Errorf("%q cannot be an IMAP label; use ASCII letters, digits, - and _", keyword)
	}
	if err := s.reach(place); err != nil {
		return err
	}
	// A server that lists no permanent flags keeps them all.
	if kept := s.client.Mailbox(); kept != nil && len(kept.PermanentFlags) > 0 && !slices.ContainsFunc(kept.PermanentFlags, func(flag imap.Flag) bool {
		return flag == imap.FlagWildcard || strings.EqualFold(string(flag), keyword)
	}) {
		return fmt.Errorf("%w: it does not keep labels in the folder %q", ErrRefused, place.Folder)
	}
	flags := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.Flag(keyword)}}
	return s.explain("setting a label", s.client.Store(imap.UIDSetNum(place.UID), flags, nil).Close())
}

// Archive moves a message to the archive folder and returns its new place,
// whose UID is zero if the server does not tell.
func (s *Session) Archive(place Place) (Place, error) {
	archive, err := s.folderFor(Archive, AllMail)
	if err != nil || archive.Name == place.Folder {
		return place, err
	}
	if err := s.reach(place); err != nil {
		return place, err
	}
	// Without MOVE, go-imap would copy, delete and expunge.
	if !s.client.Caps().Has(imap.CapMove) {
		return place, fmt.Errorf("%w: it has no MOVE command, and chiusa never deletes mail; archive the message in your mail client", ErrRefused)
	}
	data, err := s.client.Move(imap.UIDSetNum(place.UID), archive.Name).Wait()
	if err != nil {
		return place, s.explain("archiving a message", err)
	}
	moved := Place{Folder: archive.Name, Validity: data.UIDValidity}
	if uids, _ := data.DestUIDs.(imap.UIDSet); len(uids) == 1 {
		moved.UID = uids[0].Start
	}
	return moved, nil
}
