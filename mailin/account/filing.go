package account

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
)

// This file holds all that changes something on a server.

// Append files a message, whose lines end in CRLF, in Sent or Drafts.
func (s *Session) Append(use Use, raw []byte) error {
	folder, err := s.FolderFor(use)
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
	if place.UID == 0 {
		return ErrMoved
	}
	opened, err := s.open(place.Folder, &imap.SelectOptions{})
	if errors.Is(err, ErrRefused) && !errors.Is(err, ErrUnavailable) {
		if folders, _ := s.Folders(); folders != nil && !slices.ContainsFunc(folders, func(f Folder) bool { return f.Name == place.Folder }) {
			return ErrMoved // its folder was renamed or deleted
		}
	}
	if err != nil {
		return err
	}
	if opened.Validity != place.Validity {
		return ErrMoved
	}
	uids, err := s.UIDs(imap.UIDSetNum(place.UID), time.Time{})
	if err == nil && len(uids) == 0 {
		return ErrMoved
	}
	return err
}

// IsKeyword reports whether a label can be an IMAP keyword. A flag such as \Deleted cannot.
func IsKeyword(label string) bool {
	return label != "" && len(label) <= 128 &&
		!strings.ContainsFunc(label, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`(){%*"\]`, r) })
}

// Label sets a keyword on a message, or returns ErrNoKeywords.
func (s *Session) Label(place Place, keyword string) error {
	if !IsKeyword(keyword) {
		return fmt.Errorf("%q is not an IMAP keyword", keyword)
	}
	if err := s.reach(place); err != nil {
		return err
	}
	// A server that lists no permanent flags keeps them all.
	if kept := s.client.Mailbox(); kept != nil && len(kept.PermanentFlags) > 0 && !slices.ContainsFunc(kept.PermanentFlags, func(flag imap.Flag) bool {
		return flag == imap.FlagWildcard || strings.EqualFold(string(flag), keyword)
	}) {
		return fmt.Errorf("%w in the folder %q", ErrNoKeywords, place.Folder)
	}
	return s.addFlag("setting a label", place.UID, imap.Flag(keyword))
}

// FlagAnswered sets \Answered on a message.
func (s *Session) FlagAnswered(place Place) error {
	if err := s.reach(place); err != nil {
		return err
	}
	return s.addFlag("marking a message as answered", place.UID, imap.FlagAnswered)
}

func (s *Session) addFlag(doing string, uid imap.UID, flag imap.Flag) error {
	flags := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{flag}}
	return s.explain(doing, s.client.Store(imap.UIDSetNum(uid), flags, nil).Close())
}

// Move moves a message to another folder and returns its new place, whose UID
// is zero if the server does not tell, and the flags that it left with.
func (s *Session) Move(place Place, folder string) (Place, []imap.Flag, error) {
	if err := s.reach(place); err != nil {
		return place, nil, err
	}
	flags, err := s.fetchFlags(imap.UIDSetNum(place.UID), 0)
	if err != nil {
		return place, nil, err
	}
	move := s.moveAtOnce
	if !s.client.Caps().Has(imap.CapMove) {
		// go-imap's own stand-in for MOVE expunges even if the copy failed.
		move = s.copyThenExpunge
	}
	to, err := move(place, folder)
	return to, flags[place.UID], err
}

func (s *Session) moveAtOnce(place Place, folder string) (Place, error) {
	data, err := s.client.Move(imap.UIDSetNum(place.UID), folder).Wait()
	if err != nil {
		return place, s.explain("archiving a message", err)
	}
	return placeOfCopy(folder, data.UIDValidity, data.DestUIDs), nil
}

func placeOfCopy(folder string, validity uint32, copies imap.NumSet) Place {
	place := Place{Folder: folder, Validity: validity}
	if uids, _ := copies.(imap.UIDSet); len(uids) == 1 && uids[0].Start == uids[0].Stop {
		place.UID = uids[0].Start
	}
	return place
}

// copyThenExpunge moves a message on a server without MOVE, such as iCloud's. It
// removes that one message, and only once it has seen the copy. A failure on the
// way leaves the message in both folders.
func (s *Session) copyThenExpunge(place Place, folder string) (Place, error) {
	if !s.client.Caps().Has(imap.CapUIDPlus) {
		return place, fmt.Errorf("%w: it has neither MOVE nor UIDPLUS, so moving one message could delete others; archive it in your mail program", ErrRefused)
	}
	original := imap.UIDSetNum(place.UID)
	data, err := s.client.Copy(original, folder).Wait()
	if err != nil {
		return place, s.explain("copying a message to the archive", err)
	}
	copied := placeOfCopy(folder, data.UIDValidity, data.DestUIDs)
	if err := s.reach(copied); errors.Is(err, ErrMoved) {
		return place, fmt.Errorf("%w to confirm the copy in %q, so the message was left where it is", ErrRefused, folder)
	} else if err != nil {
		return place, err
	}
	if err := s.reach(place); err != nil {
		return place, err
	}
	if err := s.addFlag("archiving a message", place.UID, imap.FlagDeleted); err != nil {
		return place, err
	}
	return copied, s.explain("archiving a message", s.client.UIDExpunge(original).Close())
}
