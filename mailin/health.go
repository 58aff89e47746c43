package mailin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chiusa/internal/db"
)

// Health says how a mailbox's sync is going.
type Health struct {
	LastSuccess time.Time `json:"last_success,omitzero"`
	// LastError stays when a later sync succeeds; Failing does not.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	Failing     bool      `json:"failing"`
	// Withheld counts the messages that the server lists and will not hand over.
	Withheld int `json:"withheld,omitempty"`
	// Progress is zero unless a long sync is under way, or was cut short.
	Progress Progress `json:"progress,omitzero"`
}

// String says it in a line.
func (h Health) String() string {
	switch {
	case h.Failing:
		return "failing: " + h.LastError
	case h.Progress.Done < h.Progress.Total:
		return "syncing: " + h.Progress.String()
	case h.LastSuccess.IsZero():
		return "not synced yet"
	case h.Withheld > 0:
		return fmt.Sprintf("ok, but the server did not hand over %d of the messages", h.Withheld)
	}
	return "ok"
}

func (h *Health) noteError(err error) {
	h.LastError, h.LastErrorAt = plainText(err.Error()), time.Now().UTC()
}

// changeHealth fails with errReplaced if the mailbox is no longer m, which
// keeps the rest of the transaction from being stored in its name.
func changeHealth(ctx context.Context, tx *db.Tx, m Mailbox, change func(*Health)) error {
	current, err := readMailbox(ctx, tx, m.Name)
	if errors.Is(err, ErrNoMailbox) || err == nil && current.revision != m.revision {
		return errReplaced
	} else if err != nil {
		return err
	}
	change(&current.Health)
	return tx.Exec(ctx, `UPDATE mailboxes SET health = $3 WHERE workspace = $1 AND name = $2`, m.Name, db.JSON(current.Health))
}

// outcome is how a pass over some of a mailbox's folders ended.
type outcome struct {
	err error
	// withheld counts the messages that were given up on, and why gives the
	// last one's error.
	withheld int
	why      error
}

// report records the latest outcome of each of the syncers that share a mailbox.
func (s *Store) report(ctx context.Context, m Mailbox, outcomes ...outcome) error {
	return s.db.Write(ctx, func(tx *db.Tx) error {
		return changeHealth(ctx, tx, m, func(h *Health) {
			h.Failing, h.Withheld = false, 0
			for _, o := range outcomes {
				h.Withheld += o.withheld
				if o.err != nil {
					h.Failing = true
					h.noteError(o.err)
				} else if o.why != nil && !h.Failing {
					h.noteError(o.why)
				}
			}
			if !h.Failing {
				h.LastSuccess = time.Now().UTC()
			}
		})
	})
}

// Progress says how far a sync or an import has come.
type Progress struct {
	Done int `json:"done"`
	// Total is zero if it is not known.
	Total     int     `json:"total"`
	PerSecond float64 `json:"per_second"`
}

func progressSince(start time.Time, done, total int) Progress {
	return Progress{done, total, float64(done) / max(time.Since(start).Seconds(), 0.001)}
}

// Left estimates the time to go, or returns zero.
func (p Progress) Left() time.Duration {
	if p.PerSecond <= 0 || p.Total <= p.Done {
		return 0
	}
	return time.Duration(float64(p.Total-p.Done)/p.PerSecond+1) * time.Second
}

// String is such as "1200 of 40000 messages, 800 a second, 49s left".
func (p Progress) String() string {
	switch {
	case p.Total == 0:
		return fmt.Sprintf("%d messages, %.0f a second", p.Done, p.PerSecond)
	case p.Left() == 0:
		return fmt.Sprintf("%d of %d messages", p.Done, p.Total)
	}
	return fmt.Sprintf("%d of %d messages, %.0f a second, %s left", p.Done, p.Total, p.PerSecond, p.Left())
}
