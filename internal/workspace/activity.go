package workspace

import (
	"context"
	"time"

	"chiusa/internal/review"
)

// Activity counts what happened in a stretch of time.
type Activity struct {
	Messages               int
	Allowed, Held, Blocked int
}

// Activity counts what has happened since a time.
func (p *Person) Activity(ctx context.Context, since time.Time) (activity Activity, err error) {
	activity.Messages, err = p.w.mail.CountSince(ctx, since)
	return activity, err
}

// ItemFor returns the queue's item for some content, such as a proposal.
func (p *Person) ItemFor(ctx context.Context, kind review.Kind, ref string) (review.Item, error) {
	return review.Find(ctx, p.w.db, kind, ref)
}
