package mailin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"chiusa/internal/db"
	"chiusa/mailin/account"
)

const (
	// Mail counts as live only if it is this recent, and among this many newest
	// of a folder's new messages: a flood is a migration, and each live message
	// costs a process and a DNS look-up.
	liveFor  = 7 * 24 * time.Hour
	liveMost = 200
	// clockSlack allows for a server's clock or time zone being off.
	clockSlack = 24 * time.Hour
	// A listing this long may have been cut short by the server.
	longListing = 500
)

// Sync fetches what is new in a mailbox, newest first. It may run beside Watch
// or another Sync. Messages that the server will not hand over are counted as
// Failed, are no error, and are asked for again next time. progress may be nil.
func (s *Store) Sync(ctx context.Context, mailbox string, progress func(Progress)) (Tally, error) {
	m, err := s.Mailbox(ctx, mailbox)
	if err != nil {
		return Tally{}, err
	}
	y := &syncer{store: s, mailbox: m, share: everything, progress: progress}
	defer y.hangUp()
	result := y.catchUp(ctx)
	y.tally.Failed = result.withheld
	if ctx.Err() != nil {
		return y.tally, ctx.Err()
	}
	return y.tally, cmp.Or(result.err, s.report(ctx, m, result))
}

// share is the part of a mailbox that a syncer looks after.
type share int

const (
	everything share = iota
	newInInbox
	theRest
)

// syncer fetches over one connection at a time.
type syncer struct {
	store    *Store
	mailbox  Mailbox
	share    share
	progress func(Progress)

	session *account.Session
	open    string // the folder that session has open
	reached bool   // the server was up a moment ago, so one that is down is waited for
	tally   Tally
	// withheld holds the messages that were given up on, until they are due again.
	withheld map[account.Place]setback
	// undatedOnly counts the messages in a row that came only without their date.
	undatedOnly int
}

type setback struct {
	times int
	until time.Time
	err   error
}

// plan is what is to be fetched from one folder.
type plan struct {
	folder account.Folder
	position
	// listed holds all the UIDs from floor on that are not done, in order.
	listed []imap.UID
	floor  imap.UID
	// due is listed without the messages that failed a moment ago.
	due []imap.UID
}

// errRenumbered means that a folder's UIDVALIDITY changed during a pass.
var errRenumbered = errors.New("the server keeps renumbering the folder's messages")

// catchUp makes passes until the mailbox has nothing more to give.
func (y *syncer) catchUp(ctx context.Context) (result outcome) {
	for again, renumbered := true, 0; again; {
		again, result.err = y.pass(ctx)
		if errors.Is(result.err, errRenumbered) && renumbered < 3 {
			again, renumbered = true, renumbered+1
		}
	}
	result.withheld = len(y.withheld)
	for place, setback := range y.withheld {
		result.why = fmt.Errorf("message %d in %q stays on the server and will be asked for again: %w", place.UID, place.Folder, setback.err)
	}
	return result
}

// pass lists the folders and fetches what they lack. A folder that cannot be
// opened does not hold up the others.
func (y *syncer) pass(ctx context.Context) (again bool, err error) {
	var plans []*plan
	var skipped error
	if err := y.persist(ctx, func() (err error) {
		plans, skipped, err = y.plan(ctx)
		return err
	}); err != nil {
		return false, err
	}
	total := 0
	for _, p := range plans {
		total, again = total+len(p.due), again || len(p.due) >= longListing
	}
	if total > 0 {
		err = y.fetchAll(ctx, plans, total)
	} else if y.share != newInInbox && y.mailbox.Health.Progress != (Progress{}) {
		err = y.endProgress(ctx)
	}
	return again && err == nil, errors.Join(err, skipped)
}

// folders yields the folders to sync, and last any error in finding them. The
// inbox comes before the others are listed: after a LIST, Dovecot reads its
// whole directory again to open it.
func (y *syncer) folders(yield func(account.Folder, error) bool) {
	inbox, names := account.Folder{Name: "INBOX", Use: account.Inbox}, y.mailbox.Folders
	wanted := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, inbox.Name) })
	if (wanted || y.share == newInInbox) && !yield(inbox, nil) || y.share == newInInbox {
		return
	}
	chosen, err := chooseFolders(y.session, names)
	for _, folder := range chosen {
		if folder != inbox && !yield(folder, nil) {
			return
		}
	}
	if err != nil {
		yield(account.Folder{}, err)
	}
}

func (y *syncer) plan(ctx context.Context) (plans []*plan, skipped, err error) {
	withheld := map[account.Place]setback{}
	for folder, err := range y.folders {
		if errors.Is(err, account.ErrNoFolder) {
			skipped = errors.Join(skipped, err)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		p, err := y.planFolder(ctx, folder)
		if errors.Is(err, account.ErrRefused) {
			y.open, skipped = "", errors.Join(skipped, err)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		p.due = p.listed
		if len(y.withheld) > 0 {
			p.due = slices.DeleteFunc(slices.Clone(p.listed), func(uid imap.UID) bool {
				setback, ok := y.withheld[p.place(uid)]
				if ok {
					withheld[p.place(uid)] = setback
				}
				return time.Now().Before(setback.until)
			})
		}
		plans = append(plans, p)
	}
	y.withheld = withheld
	return plans, skipped, nil
}

func (y *syncer) planFolder(ctx context.Context, folder account.Folder) (*plan, error) {
	opened, err := y.session.Examine(folder.Name)
	if err != nil {
		return nil, err
	}
	y.open = folder.Name
	p := &plan{folder: folder, floor: 1}
	p.position, err = readPosition(ctx, y.store.db, y.mailbox.Name, folder.Name)
	if errors.Is(err, db.ErrNotFound) || err == nil && p.Validity != opened.Validity {
		start := position{Validity: opened.Validity, Late: true}
		if start.History, err = y.session.LastUID(); err != nil {
			return nil, err
		}
		err = y.write(ctx, func(*Health) {}, func(tx *db.Tx) (err error) {
			p.position, err = ensurePosition(ctx, tx, y.mailbox.Name, folder.Name, start)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	last := imap.UID(math.MaxUint32)
	if y.share == newInInbox {
		p.floor = p.History + 1
	} else if y.share == theRest && folder.Use == account.Inbox {
		last = p.History
	}
	p.listed, err = y.session.UIDs(p.pending(p.floor, last), y.mailbox.Since)
	return p, err
}

func (p *plan) place(uid imap.UID) account.Place {
	return account.Place{Folder: p.folder.Name, Validity: p.Validity, UID: uid}
}

// covers returns the UIDs that are done once this one is: itself, and the gap
// below it. That keeps the set of done UIDs to a few ranges.
func (p *plan) covers(uid imap.UID) (first, last imap.UID) {
	switch i, _ := slices.BinarySearch(p.listed, uid); {
	case i > 0:
		return p.listed[i-1] + 1, uid
	case len(p.listed) < longListing:
		return p.floor, uid
	}
	return uid, uid
}

// record labels a fetched message by how it came.
func (y *syncer) record(p *plan, m account.Fetched) *record {
	r := &record{
		raw: m.Raw, size: m.Size, received: time.Now(), arrival: Backfill,
		sent: p.folder.Use == account.Sent, mailbox: y.mailbox.Name, place: p.place(m.UID),
	}
	dated := m.Date.Unix() > 0
	if dated && m.Date.Before(r.received) {
		r.received = m.Date
	}
	// Old mail that is moved into a folder gets a new UID, but keeps its date.
	arrived := m.UID > p.History && r.received.After(y.mailbox.Connected.Add(-clockSlack))
	missed := p.Late && dated && !m.Date.Before(y.mailbox.Connected.Truncate(time.Second))
	if r.sent || p.folder.Use == account.Drafts {
		r.handled = true
		return r
	}
	if r.handled = !arrived && !missed; arrived {
		r.authServID = y.mailbox.AuthServID // older mail may have come through another provider
	}
	if arrived && time.Since(r.received) < liveFor && m.UID >= p.listed[max(len(p.listed)-liveMost, 0)] {
		r.arrival = Live
	}
	return r
}

func (y *syncer) fetchAll(ctx context.Context, plans []*plan, total int) error {
	start, done := time.Now(), 0
	shown := y.share != newInInbox
	y.mailbox.Health.Progress.Total = total // to be ended, if this is cut short
	in := &intake{
		store: y.store,
		checkpoint: func(tx *db.Tx, batch []*record) error {
			if err := changeHealth(ctx, tx, y.mailbox, func(h *Health) {
				if shown {
					h.Failing, h.Progress = false, progressSince(start, done+len(batch), total)
				}
			}); err != nil {
				return err
			}
			return y.advance(ctx, tx, plans, batch)
		},
		committed: func(batch []*record) {
			y.tally.count(batch)
			if done += len(batch); y.progress != nil {
				y.progress(progressSince(start, done, total))
			}
		},
	}
	// Connections are dialled under the outer context, to outlive the intake.
	err := in.run(ctx, func(inner context.Context) error {
		for _, p := range plans {
			if err := (&folderFetch{syncer: y, plan: p, in: in}).run(ctx, inner); err != nil {
				return err
			}
		}
		return nil
	})
	if shown && err == nil {
		return y.endProgress(ctx)
	}
	return err
}

func (y *syncer) endProgress(ctx context.Context) error {
	y.mailbox.Health.Progress = Progress{}
	return y.write(ctx, func(h *Health) { h.Progress = Progress{} }, func(*db.Tx) error { return nil })
}

// write changes the mailbox's health and more, unless the mailbox has gone.
func (y *syncer) write(ctx context.Context, health func(*Health), more func(*db.Tx) error) error {
	return y.store.db.Write(ctx, func(tx *db.Tx) error {
		if err := changeHealth(ctx, tx, y.mailbox, health); err != nil {
			return err
		}
		return more(tx)
	})
}

// advance adds a batch to the stored positions, which another syncer may have
// moved too.
func (y *syncer) advance(ctx context.Context, tx *db.Tx, plans []*plan, batch []*record) error {
	for _, p := range plans {
		stored, err := readPosition(ctx, tx, y.mailbox.Name, p.folder.Name)
		if err != nil {
			return err
		}
		if stored.Validity != p.Validity {
			continue
		}
		for _, r := range batch {
			if r.place.Folder == p.folder.Name {
				stored.Done.AddRange(p.covers(r.place.UID))
			}
		}
		if err := writePosition(ctx, tx, y.mailbox.Name, p.folder.Name, stored); err != nil {
			return err
		}
	}
	return nil
}
