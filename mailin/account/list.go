package account

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
)

// maxFolder bounds the memory that a listing can take, at 80 MB.
const maxFolder = 20_000_000

// UIDs returns, in order, the UIDs of the open folder that are in the set and,
// unless since is zero, arrived on that day or later. Examine the folder again
// first, or the server need not show new mail.
func (s *Session) UIDs(within imap.UIDSet, since time.Time) ([]imap.UID, error) {
	if len(within) == 0 {
		return nil, nil
	}
	if folder := s.client.Mailbox(); folder != nil && folder.NumMessages == 0 {
		// Some servers refuse to search an empty folder, and others count none
		// in a full one. So ask, and take a refusal for the former.
		uids, err := s.search(within, imap.SearchCriteria{Since: since})
		if errors.Is(err, ErrRefused) {
			return nil, nil
		}
		return uids, err
	}
	uids, err := s.search(within, imap.SearchCriteria{Since: since})
	if errors.Is(err, ErrRefused) || err == nil && since.IsZero() && s.fallsShort(within, len(uids)) {
		return s.listByFetch(within, since)
	}
	return uids, err
}

// LastUID returns the highest UID in the open folder, or zero if it is empty.
func (s *Session) LastUID() (imap.UID, error) {
	uids, err := s.UIDs(imap.UIDSet{{Start: 1}}, time.Time{})
	if len(uids) == 0 {
		return 0, err
	}
	return uids[len(uids)-1], err
}

// fallsShort reports whether a search of the whole folder found fewer messages
// than it has: some servers cap their results.
func (s *Session) fallsShort(within imap.UIDSet, found int) bool {
	folder := s.client.Mailbox()
	return within[0] == imap.UIDRange{Start: 1} && folder != nil && found < int(folder.NumMessages)
}

// shorten joins a set of many ranges into one, since servers limit a command's length.
func shorten(set imap.UIDSet) imap.UIDSet {
	const mostRanges = 64
	if len(set) > mostRanges {
		return imap.UIDSet{{Start: set[0].Start, Stop: set[len(set)-1].Stop}}
	}
	return set
}

// keep drops what was not asked for: "n:*" matches the last message even below
// n, and some servers list a UID 0.
func keep(uids []imap.UID, within imap.UIDSet) []imap.UID {
	uids = slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid == 0 || !within.Contains(uid) })
	slices.Sort(uids)
	return slices.Compact(uids)
}

func (s *Session) search(within imap.UIDSet, criteria imap.SearchCriteria) ([]imap.UID, error) {
	criteria.UID = []imap.UIDSet{shorten(within)}
	data, err := s.client.UIDSearch(&criteria, nil).Wait()
	if err != nil {
		return nil, s.explain("listing messages", err)
	}
	found, _ := data.All.(imap.UIDSet)
	count := uint64(0)
	for _, span := range found {
		if span.Start != 0 && span.Start <= span.Stop { // zero stands for "*"
			count += uint64(span.Stop-span.Start) + 1
		}
	}
	if count > maxFolder {
		return nil, errors.New("the server lists over 20 million messages in one folder, which is more than chiusa takes; split the folder")
	}
	uids := make([]imap.UID, 0, count)
	for _, span := range found {
		for uid := uint64(span.Start); uid != 0 && uid <= uint64(span.Stop); uid++ {
			uids = append(uids, imap.UID(uid))
		}
	}
	return keep(uids, within), nil
}

func (s *Session) listByFetch(within imap.UIDSet, since time.Time) ([]imap.UID, error) {
	var uids []imap.UID
	// go-imap matches answers to the set, so "*" is spelled out.
	asked := slices.Clone(shorten(within))
	asked[len(asked)-1].Stop = cmp.Or(asked[len(asked)-1].Stop, math.MaxUint32)
	command := s.client.Fetch(asked, &imap.FetchOptions{UID: true, InternalDate: !since.IsZero()})
	for message := command.Next(); message != nil; message = command.Next() {
		if listed, err := message.Collect(); err == nil && (listed.InternalDate.IsZero() || !listed.InternalDate.Before(since)) {
			uids = append(uids, listed.UID)
		}
	}
	return keep(uids, within), s.explain("listing messages", command.Close())
}

// Flags returns the flags of the open folder's messages from a UID on. Unless
// since is zero, it returns only those that changed after that Opened.ModSeq.
func (s *Session) Flags(from imap.UID, since uint64) (map[imap.UID][]imap.Flag, error) {
	return s.fetchFlags(imap.UIDSet{{Start: from, Stop: math.MaxUint32}}, since)
}

func (s *Session) fetchFlags(uids imap.UIDSet, since uint64) (map[imap.UID][]imap.Flag, error) {
	flags := map[imap.UID][]imap.Flag{}
	if folder := s.client.Mailbox(); folder != nil && folder.NumMessages == 0 {
		return flags, nil
	}
	command := s.client.Fetch(uids, &imap.FetchOptions{UID: true, Flags: true, ChangedSince: since})
	for message := command.Next(); message != nil; message = command.Next() {
		if listed, err := message.Collect(); err == nil {
			flags[listed.UID] = listed.Flags
		}
	}
	return flags, s.explain("reading flags", command.Close())
}

// Traits are what a message is searched by.
type Traits struct {
	// A match on MessageID or on Size is enough: iCloud may find nothing by header,
	// and Exchange only estimates sizes.
	MessageID string
	Size      int64
	NotBefore time.Time
}

// Find returns, in order, the UIDs in the open folder that have any of the traits.
func (s *Session) Find(wanted []Traits) ([]imap.UID, error) {
	var either imap.SearchCriteria
	for i, traits := range wanted {
		one := imap.SearchCriteria{Larger: traits.Size - 1, Smaller: traits.Size + 1}
		if id := traits.MessageID; id != "" && len(id) <= 250 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
			byID := imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Message-ID", Value: "<" + id + ">"}}}
			one = imap.SearchCriteria{Or: [][2]imap.SearchCriteria{{one, byID}}}
		}
		one.Since = traits.NotBefore
		if i > 0 {
			one = imap.SearchCriteria{Or: [][2]imap.SearchCriteria{{one, either}}}
		}
		either = one
	}
	return s.search(imap.UIDSet{{Start: 1}}, either)
}
