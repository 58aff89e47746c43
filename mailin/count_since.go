package mailin

import (
	"context"
	"time"

	"chiusa/internal/db"
)

// CountSince returns how many messages were received at or after a time.
func (s *Store) CountSince(ctx context.Context, since time.Time) (int, error) {
	return db.Value[int](ctx, s.db, `SELECT COUNT(*) FROM messages WHERE workspace = $1 AND received >= $2`, since.Unix())
}
