package workspace

import (
	"context"
	"sync/atomic"
	"time"
)

// Several jobs poll, to learn what another process or node has done. Nearly all
// such acts add to the ledger, so one query for every ledger's head says which
// workspaces are quiet, and those poll only for what time or new mail brings.
const (
	quietAfter = 10 * time.Second
	quietPause = 15 * time.Second
)

// quietness is the zero value for a busy workspace. Only RunJobs changes it.
type quietness struct {
	// over is set while the workspace is quiet, and closed when that ends.
	over  atomic.Pointer[chan struct{}]
	head  int64
	moved time.Time
}

// observe takes the number of the ledger's last entry.
func (q *quietness) observe(head int64, now time.Time) {
	if head != q.head || q.moved.IsZero() {
		q.head, q.moved = head, now
		if over := q.over.Swap(nil); over != nil {
			close(*over)
		}
	} else if now.Sub(q.moved) >= quietAfter && q.over.Load() == nil {
		q.over.Store(new(make(chan struct{})))
	}
}

// rest waits between two runs of a job: for pause, or up to quietPause while the
// workspace is quiet. It ends early on wake, which may be nil, and with ctx.
func (q *quietness) rest(ctx context.Context, pause time.Duration, wake <-chan struct{}) error {
	var over chan struct{}
	if quiet := q.over.Load(); quiet != nil && pause < quietPause {
		over, pause = *quiet, quietPause
	}
	select {
	case <-ctx.Done():
	case <-wake:
	case <-over:
	case <-time.After(pause):
	}
	return ctx.Err()
}
