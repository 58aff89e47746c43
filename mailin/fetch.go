package mailin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	"chiusa/mailin/account"
)

const (
	fetchMessages = 256 // in one command
	// triesAlone is how often a message is asked for by itself in one pass.
	triesAlone = 3
	// A pass gives up when this many commands, or this long, brought nothing.
	maxFruitless    = 100
	maxFruitlessFor = 15 * time.Minute
	// undatedAfter is how many messages must come only without their date before
	// no more dates are asked for.
	undatedAfter = 3
)

// request is one FETCH to be made.
type request struct {
	uids  []imap.UID
	tries int
}

// folderFetch gets a plan's messages from a server that may fail on any of
// them. A failed command is split until the message to blame stands alone, so
// that one never holds up the rest.
type folderFetch struct {
	*syncer
	plan *plan
	in   *intake

	queue     []request
	fruitless int
	throttles int
	lastFruit time.Time
}

// run dials under ctx, and hands messages to the intake under its context.
func (f *folderFetch) run(ctx, intakeCtx context.Context) error {
	for end := len(f.plan.due); end > 0; end -= fetchMessages {
		f.queue = append(f.queue, request{uids: f.plan.due[max(end-fetchMessages, 0):end]})
	}
	for f.lastFruit = time.Now(); len(f.queue) > 0; {
		next := f.queue[0]
		f.queue = f.queue[1:]
		if f.historyWaits.Load() {
			next.uids = slices.DeleteFunc(slices.Clone(next.uids), func(uid imap.UID) bool { return uid <= f.plan.History })
			if len(next.uids) == 0 {
				continue
			}
		}
		if err := f.persist(ctx, f.reopen); err != nil {
			return err
		}
		options := account.FetchOptions{
			Undated: next.tries > 0 || f.undatedOnly >= undatedAfter,
			Sized:   next.tries > 0,
			Limit:   f.store.options.MaxSize, Head: min(headSize, f.store.options.MaxSize),
		}
		var putErr error
		missing, failure := f.session.Fetch(next.uids, options, func(m account.Fetched) {
			delete(f.withheld, f.plan.place(m.UID))
			if putErr == nil {
				putErr = f.in.put(intakeCtx, f.record(f.plan, m))
			}
		})
		if err := cmp.Or(putErr, f.in.flush(intakeCtx), intakeCtx.Err()); err != nil {
			return err
		}
		if errors.Is(failure, account.ErrDisconnected) {
			f.hangUp()
		}
		if len(missing) < len(next.uids) {
			f.fruitless, f.throttles, f.lastFruit = 0, 0, time.Now()
			if options.Undated {
				f.undatedOnly++
			} else {
				f.undatedOnly = 0
			}
		} else {
			f.fruitless++
		}
		if len(missing) > 0 {
			failure = cmp.Or(failure, errNotSent)
			if err := f.recover(intakeCtx, request{missing, next.tries}, len(next.uids), failure); err != nil {
				return err
			}
		}
	}
	return nil
}

// errStalled is also how Gmail's quota can look: go-imap drops the BYE that names it.
var errStalled = errors.New("the server no longer hands over the messages")

// errNotSent is also what becomes of a message deleted since it was listed.
var errNotSent = errors.New("the server lists it but sends nothing")

func (f *folderFetch) reopen() error {
	if f.open == f.plan.folder.Name {
		return nil
	}
	f.open = ""
	opened, err := f.session.Examine(f.plan.folder.Name)
	if err != nil {
		return err
	}
	if opened.Validity != f.plan.Validity {
		return errRenumbered
	}
	f.open = f.plan.folder.Name
	return nil
}

// recover queues again what a command left out, of the number it asked for.
func (f *folderFetch) recover(ctx context.Context, left request, asked int, failure error) error {
	if f.fruitless >= maxFruitless || time.Since(f.lastFruit) > maxFruitlessFor {
		return fmt.Errorf("%w of %q: %w", errStalled, f.plan.folder.Name, failure)
	}
	if throttled, ok := errors.AsType[*account.Throttled](failure); ok {
		if err := f.pauseFor(ctx, throttled, f.throttles); err != nil {
			return err
		}
		// Words like these can also be a server's answer to one bad message.
		f.throttles++
		if f.throttles <= triesAlone {
			f.queue = slices.Insert(f.queue, 0, left)
			return nil
		}
	}
	suspect, rest := request{uids: left.uids[:1]}, left.uids[1:]
	switch {
	case asked == 1 && left.tries+1 == triesAlone:
		place := f.plan.place(left.uids[0])
		times := f.withheld[place].times
		f.withheld[place] = setback{times: times + 1, until: time.Now().Add(backOff(f.store.options.Poll, times, time.Hour)), err: failure}
		return nil
	case asked == 1:
		suspect.tries = left.tries + 1
	case len(rest) == 0:
	case len(left.uids) < asked:
		f.queue = slices.Insert(f.queue, 0, request{uids: rest})
	default:
		// Nothing came, so the fault may be with any of them.
		for half := range slices.Chunk(rest, (len(rest)+1)/2) {
			f.queue = append(f.queue, request{uids: half})
		}
	}
	f.queue = slices.Insert(f.queue, 0, suspect)
	if f.session != nil {
		return nil
	}
	// The server hung up: dial again at once, and more slowly if it keeps doing so.
	pause := f.store.options.Pause
	return sleep(ctx, min(time.Duration(f.fruitless)*pause/10, 2*pause))
}
