package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"chiusa/internal/db"
)

const (
	// AnnouncementLife leaves a person time to answer the runtime's own prompt,
	// which comes between the hook and the call.
	AnnouncementLife = 5 * time.Minute
	// ArrivalGrace is how long a session's first announced call may be on its
	// way. A runtime may ask about a whole batch of calls before it makes any.
	ArrivalGrace = 2 * time.Second
)

// An Announcement says that a key is about to make the call with this digest.
// MCP names no conversation, so this is how the call finds its session.
type Announcement struct{ Key, Digest string }

// Make records that the session will make the call.
func (a Announcement) Make(ctx context.Context, tx *db.Tx, session string, now time.Time) error {
	if err := tx.Exec(ctx, `DELETE FROM announcements WHERE workspace = $1 AND at <= $2`, now.Add(-AnnouncementLife)); err != nil {
		return err
	}
	if err := tx.Exec(ctx, `INSERT INTO session_links (workspace, session, announced, proven) VALUES ($1, $2, $3, false)
		ON CONFLICT DO NOTHING`, session, now); err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO announcements (workspace, key_id, digest, id, session, at, arrived)
		VALUES ($1, $2, $3, $4, $5, $6, false)`, a.Key, a.Digest, db.NewID("a"), session, now)
}

// Awaited reports whether Claim would find anything.
func (a Announcement) Awaited(ctx context.Context, q db.Querier, now time.Time) (bool, error) {
	return db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM announcements
		WHERE workspace = $1 AND key_id = $2 AND digest = $3 AND at > $4 AND NOT arrived)`, a.Key, a.Digest, now.Add(-AnnouncementLife))
}

// Claim spends one announcement of a call that has arrived, and returns the
// sessions that it may come from, latest first. Equal calls cannot be told
// apart, so each belongs to all of their sessions until the last has arrived.
func (a Announcement) Claim(ctx context.Context, tx *db.Tx, now time.Time) (sessions []string, err error) {
	type made struct {
		id, session string
		arrived     bool
	}
	all, err := db.All(ctx, tx, func(row db.Row) (m made, err error) {
		err = row.Scan(&m.id, &m.session, &m.arrived)
		return m, err
	}, `SELECT id, session, arrived FROM announcements
		WHERE workspace = $1 AND key_id = $2 AND digest = $3 AND at > $4 ORDER BY at DESC`, a.Key, a.Digest, now.Add(-AnnouncementLife))
	var awaited []string
	for _, m := range all {
		if !m.arrived {
			awaited = append(awaited, m.id)
		}
		if !slices.Contains(sessions, m.session) {
			sessions = append(sessions, m.session)
		}
	}
	if err != nil || len(awaited) == 0 {
		return nil, err
	}
	for _, session := range sessions {
		if err := tx.Exec(ctx, `UPDATE session_links SET proven = true WHERE workspace = $1 AND session = $2 AND NOT proven`, session); err != nil {
			return nil, err
		}
	}
	if len(awaited) == 1 {
		return sessions, tx.Exec(ctx, `DELETE FROM announcements WHERE workspace = $1 AND key_id = $2 AND digest = $3`, a.Key, a.Digest)
	}
	// The latest is spent, so that one whose call is never made lapses, and is not renewed by every later one.
	return sessions, tx.Exec(ctx, `UPDATE announcements SET arrived = true
		WHERE workspace = $1 AND key_id = $2 AND digest = $3 AND id = $4`, a.Key, a.Digest, awaited[0])
}

// Astray reports whether the session has announced calls of which none came,
// so that something else may be answering in chiusa's name. Once one has come,
// a missing one is only a call that a person declined.
func Astray(ctx context.Context, q db.Querier, session string, now time.Time) (bool, error) {
	astray, err := db.Value[bool](ctx, q, `SELECT NOT proven AND announced < $3 FROM session_links
		WHERE workspace = $1 AND session = $2`, session, now.Add(-ArrivalGrace))
	if errors.Is(err, db.ErrNotFound) {
		return false, nil
	}
	return astray, err
}
