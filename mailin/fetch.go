package mailin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	"chiusa/internal/db"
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
		if err := f.persist(ctx, f.reopen); err != nil {
			return err
		}
		options := account.FetchOptions{
			Undated: next.tries > 0 || f.undatedOnly >= undatedAfter,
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
			if f.undatedOnly++; !options.Undated {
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

// errNotSent is also what becomes of a message deleted since it was listed.
var errNotSent = errors.New("the server lists it but sends nothing")

func (f *folderFetch) reopen() error {
	if f.open == f.plan.folder.Name {
		return nil
	}
	opened, err := f.session.Examine(f.plan.folder.Name)
	if f.open = ""; err != nil {
		return err
	} else if opened.Validity != f.plan.Validity {
		return errRenumbered
	}
	f.open = f.plan.folder.Name
	return nil
}

// recover queues again what a command left out, of the number it asked for.
func (f *folderFetch) recover(ctx context.Context, left request, asked int, failure error) error {
	if f.fruitless >= maxFruitless || time.Since(f.lastFruit) > maxFruitlessFor {
		return fmt.Errorf("the server no longer hands over the messages of %q: %w", f.plan.folder.Name, failure)
	}
	if throttled, ok := errors.AsType[*account.Throttled](failure); ok {
		if err := f.pauseFor(ctx, throttled, f.throttles); err != nil {
			return err
		}
		// Words like these can also be a server's answer to one bad message.
		if f.throttles++; f.throttles <= triesAlone {
			f.queue = slices.Insert(f.queue, 0, left)
			return nil
		}
	}
	suspect, rest := request{uids: left.uids[:1]}, left.uids[1:]
	switch {
	case asked == 1 && left.tries+1 == triesAlone:
		times := f.withheld[f.plan.place(left.uids[0])].times
		f.withheld[f.plan.place(left.uids[0])] = setback{times + 1, time.Now().Add(backOff(f.store.options.Poll, times, time.Hour)), failure}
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
	if f.queue = slices.Insert(f.queue, 0, suspect); f.session != nil {
		return nil
	}
	return sleep(ctx, f.store.options.Pause*time.Duration(min(f.fruitless, 20))/10)
}

// persist runs step with a session. It connects again, a few times, after a
// dropped connection or a request to slow down.
func (y *syncer) persist(ctx context.Context, step func() error) error {
	const attempts, within = 6, 15 * time.Second
	start, wasReached := time.Now(), y.reached
	for attempt := 0; ; attempt++ {
		err := y.connect(ctx)
		restarting := err != nil && wasReached && !errors.Is(err, account.ErrSignIn)
		if err == nil {
			err = step()
		}
		throttled, isThrottled := errors.AsType[*account.Throttled](err)
		if !isThrottled && !restarting && !errors.Is(err, account.ErrDisconnected) {
			return err
		}
		y.hangUp()
		switch {
		case attempt == attempts, !isThrottled && time.Since(start) > within:
			y.reached = false
			return err
		case isThrottled:
			err = y.pauseFor(ctx, throttled, attempt)
		default:
			err = sleep(ctx, backOff(y.store.options.Pause/10, attempt, time.Minute))
		}
		if err != nil {
			return err
		}
	}
}

func (y *syncer) connect(ctx context.Context) error {
	if y.session != nil {
		return nil
	}
	a, err := y.store.Account(ctx, y.mailbox.Name)
	if err == nil {
		y.session, err = a.DialIMAP(ctx)
	}
	y.reached = y.reached || err == nil
	return err
}

func (y *syncer) hangUp() {
	if y.session != nil {
		y.session.Close()
	}
	y.session, y.open = nil, ""
}

// pauseFor waits as the server asks, and says so where the owner will see it.
func (y *syncer) pauseFor(ctx context.Context, throttled *account.Throttled, times int) error {
	y.hangUp()
	wait := max(throttled.Wait, backOff(y.store.options.Pause, times, 5*time.Minute))
	y.store.options.Log.Warn("pausing the sync", "mailbox", y.mailbox.Name, "for", wait, "because", throttled)
	if err := y.write(ctx, func(h *Health) {
		h.Failing = true
		h.noteError(fmt.Errorf("paused for %s: %w", wait, throttled))
	}, func(*db.Tx) error { return nil }); err != nil {
		return err
	}
	return sleep(ctx, wait)
}

// backOff doubles a first pause for each failure before.
func backOff(first time.Duration, failures int, most time.Duration) time.Duration {
	return min(first<<min(failures, 20), most)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
