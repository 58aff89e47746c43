package mailin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"chiusa/mailin/account"
)

// mailboxPoll is how soon a mailbox that any process adds or removes is noticed.
const mailboxPoll = 250 * time.Millisecond

// Watch keeps every mailbox current until ctx ends. Of all the processes and
// nodes that run it, one at a time watches each mailbox.
func (s *Store) Watch(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watched := map[string]context.CancelFunc{} // by revision
	for {
		mailboxes, err := s.Mailboxes(ctx)
		if err != nil {
			return err
		}
		for revision, stop := range watched {
			if !slices.ContainsFunc(mailboxes, func(m Mailbox) bool { return m.revision == revision }) {
				stop()
				delete(watched, revision)
			}
		}
		for _, m := range mailboxes {
			if watched[m.revision] == nil {
				ctx, stop := context.WithCancel(ctx)
				watched[m.revision] = stop
				running.Go(func() { s.holdAndWatch(ctx, m) })
			}
		}
		if err := sleep(ctx, mailboxPoll); err != nil {
			return err
		}
	}
}

func (s *Store) holdAndWatch(ctx context.Context, m Mailbox) {
	for {
		err := s.db.Hold(ctx, "mailbox/"+m.Name, func(ctx context.Context) (err error) {
			s.watchMailbox(ctx, m)
			return errors.New("its lease was lost")
		})
		if ctx.Err() != nil {
			return
		}
		s.options.Log.Warn("not watching a mailbox for now", "mailbox", m.Name, "error", err)
		_ = sleep(ctx, s.options.Pause)
	}
}

// watchMailbox gives new mail in the inbox a connection of its own, so that it
// never waits behind a first sync.
func (s *Store) watchMailbox(ctx context.Context, m Mailbox) {
	shares := []share{theRest}
	if len(m.Folders) == 0 || slices.ContainsFunc(m.Folders, func(name string) bool { return strings.EqualFold(name, "INBOX") }) {
		shares = append(shares, newInInbox)
	}
	var mu sync.Mutex
	outcomes := make([]outcome, len(shares))
	var running sync.WaitGroup
	for i, share := range shares {
		y := &syncer{store: s, mailbox: m, share: share}
		running.Go(func() {
			y.watch(ctx, func(latest outcome) error {
				mu.Lock()
				defer mu.Unlock()
				outcomes[i] = latest
				return s.report(ctx, m, outcomes...)
			})
		})
	}
	running.Wait()
}

func (y *syncer) watch(ctx context.Context, report func(outcome) error) {
	defer y.hangUp()
	options := y.store.options
	idle, poll := options.Poll, options.Poll
	if y.share == newInInbox {
		idle, poll = 4*options.Poll, options.Poll/3
	}
	for failures := 0; ctx.Err() == nil; {
		result := y.catchUp(ctx)
		err := errors.Join(result.err, report(result))
		if ctx.Err() != nil {
			return
		}
		pause := options.Pause
		if err == nil {
			failures = 0
			// A connection that drops while idle is no failure unless the next does too.
			if y.session == nil || y.session.Await(idle, poll) == nil {
				continue
			}
		} else {
			if failures == 0 {
				options.Log.Warn("syncing failed, and will be tried again", "mailbox", y.mailbox.Name, "error", err)
			}
			if pause = backOff(pause, failures, time.Minute); errors.Is(err, account.ErrSignIn) {
				pause = backOff(10*options.Pause, failures, 30*time.Minute)
			}
			failures++
		}
		y.hangUp()
		_ = sleep(ctx, pause)
	}
}
