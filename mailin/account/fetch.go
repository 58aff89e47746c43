package account

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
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
		uids, err := s.search(within, since)
		if errors.Is(err, ErrRefused) {
			return nil, nil
		}
		return uids, err
	}
	uids, err := s.search(within, since)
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

// brief keeps a command within servers' limits by asking for more.
func brief(set imap.UIDSet) imap.UIDSet {
	const mostRanges = 64
	if len(set) > mostRanges {
		return imap.UIDSet{{Start: set[0].Start, Stop: set[len(set)-1].Stop}}
	}
	return set
}

// keep drops what was not asked for: "n:*" matches the last message even below
// n, and UID 0 has been seen.
func keep(uids []imap.UID, within imap.UIDSet) []imap.UID {
	uids = slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid == 0 || !within.Contains(uid) })
	slices.Sort(uids)
	return slices.Compact(uids)
}

func (s *Session) search(within imap.UIDSet, since time.Time) ([]imap.UID, error) {
	data, err := s.client.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{brief(within)}, Since: since}, nil).Wait()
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
	asked := slices.Clone(brief(within))
	asked[len(asked)-1].Stop = cmp.Or(asked[len(asked)-1].Stop, math.MaxUint32)
	command := s.client.Fetch(asked, &imap.FetchOptions{UID: true, InternalDate: !since.IsZero()})
	for message := command.Next(); message != nil; message = command.Next() {
		if listed, err := message.Collect(); err == nil && (listed.InternalDate.IsZero() || !listed.InternalDate.Before(since)) {
			uids = append(uids, listed.UID)
		}
	}
	return keep(uids, within), s.explain("listing messages", command.Close())
}

// Fetched is one message as the server sent it.
type Fetched struct {
	UID  imap.UID
	Date time.Time // when the server took it; zero if it did not say
	Raw  []byte
	// Size is more than len(Raw) if the message is over the limit.
	Size int64
}

// FetchOptions are the choices of Fetch.
type FetchOptions struct {
	// Undated leaves out INTERNALDATE, which some servers get so wrong that
	// go-imap hangs up.
	Undated bool
	// Sized asks for RFC822.SIZE, which tells a message of no bytes from one
	// that the server failed to read.
	Sized bool
	// Of a message over Limit bytes, only the first Head are read.
	Limit, Head int64
}

// fetch is a FETCH in progress.
type fetch struct {
	FetchOptions
	// mu is held while a message is read and delivered. go-imap's reader waits
	// on each body, so whoever takes mu after the command has seen them all.
	mu      sync.Mutex
	missing map[imap.UID]bool
	deliver func(Fetched)
}

// Fetch hands each message to deliver, whole and once, without marking it
// read. It returns those that did not come, with or without an error.
func (s *Session) Fetch(uids []imap.UID, options FetchOptions, deliver func(Fetched)) (missing []imap.UID, err error) {
	f := &fetch{FetchOptions: options, deliver: deliver, missing: make(map[imap.UID]bool, len(uids))}
	for _, uid := range uids {
		f.missing[uid] = true
	}
	s.fetching.Store(f)
	defer s.fetching.Store(nil)
	command := s.client.Fetch(imap.UIDSetNum(uids...), &imap.FetchOptions{
		UID: true, InternalDate: !options.Undated, RFC822Size: options.Sized,
		BodySection: []*imap.FetchItemBodySection{{Peek: true}},
	})
	for message := command.Next(); message != nil; message = command.Next() {
		s.take(f, message)
	}
	err = s.explain("fetching messages", command.Close())
	f.mu.Lock()
	defer f.mu.Unlock()
	missing = slices.DeleteFunc(slices.Clone(uids), func(uid imap.UID) bool { return !f.missing[uid] })
	clear(f.missing)
	return missing, err
}

// takeStray gets what go-imap could not match to the command: a body that
// comes before its UID, or after a change of flags on the same message.
func (s *Session) takeStray(message *imapclient.FetchMessageData) {
	f := s.fetching.Load()
	if f == nil {
		f = &fetch{}
	}
	s.take(f, message)
}

func (s *Session) take(f *fetch, message *imapclient.FetchMessageData) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var got Fetched
	isEmpty := false
	for item := message.Next(); item != nil; item = message.Next() {
		switch item := item.(type) {
		case imapclient.FetchItemDataUID:
			got.UID = item.UID
		case imapclient.FetchItemDataInternalDate:
			got.Date = item.Time
		case imapclient.FetchItemDataRFC822Size:
			isEmpty = f.Sized && item.Size == 0
		case imapclient.FetchItemDataBodySection:
			if item.Literal != nil {
				got.Size = item.Literal.Size()
				// Without its UID yet, the rest has to be read to get there.
				got.Raw = s.readBody(item.Literal, f.FetchOptions, got.UID != 0)
			}
		}
	}
	// An empty body is how some servers report a failure.
	if (len(got.Raw) > 0 || isEmpty && got.Raw != nil) && f.missing[got.UID] {
		delete(f.missing, got.UID)
		f.deliver(got)
	}
}

// readBody goes by the length of the literal, as RFC822.SIZE is often an
// estimate. It returns nil for a body that was cut off.
func (s *Session) readBody(literal imap.LiteralReader, options FetchOptions, mayHangUp bool) []byte {
	size := literal.Size()
	if size > options.Limit {
		size = options.Head
	}
	raw := make([]byte, max(size, 0))
	_, err := io.ReadFull(literal, raw)
	if err == nil && size < literal.Size() && mayHangUp {
		// Connecting again is cheaper than downloading the rest.
		_ = s.conn.Close()
	}
	if err != nil {
		raw = nil
	} else if rest, _ := io.Copy(io.Discard, literal); size+rest == literal.Size() {
		return raw
	}
	// go-imap reads the broken literal once more, so its reader must end first.
	_ = s.client.Close()
	return raw
}
