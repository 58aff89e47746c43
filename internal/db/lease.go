package db

import (
	"context"
	"errors"
	"time"
)

// ErrHeld means that another goroutine, process or node holds the lease.
var ErrHeld = errors.New("another chiusa process is doing this")

// A lease is asked for again after a tenth of the time waited so far, within
// these bounds: a node may stand by for months.
const (
	soonestRetry = 250 * time.Millisecond
	latestRetry  = 3 * time.Second
)

// TryHold runs work under the workspace's lease of that name, or returns
// ErrHeld. A lease ends with its process, however that dies. If it is lost
// sooner, with the connection to PostgreSQL, work's context is cancelled.
func (s Scope) TryHold(ctx context.Context, name string, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	release, err := s.db.engine.tryLease(ctx, "lease/"+s.workspace+"/"+name, cancel)
	if err != nil {
		return err
	}
	defer release()
	return work(ctx)
}

// Hold is TryHold, but waits for the lease.
func (s Scope) Hold(ctx context.Context, name string, work func(context.Context) error) error {
	for start := time.Now(); ; {
		ran := false
		err := s.TryHold(ctx, name, func(ctx context.Context) error {
			ran = true
			return work(ctx)
		})
		if ran || !errors.Is(err, ErrHeld) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(max(time.Since(start)/10, soonestRetry), latestRetry)):
		}
	}
}
