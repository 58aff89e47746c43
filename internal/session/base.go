package session

import (
	"context"
	"errors"

	"chiusa/internal/db"
)

// Base returns the revision of a page that the session's next write to it
// builds on, or "" if it has not read the page.
func Base(ctx context.Context, q db.Querier, id, path string) (string, error) {
	revision, err := db.Value[string](ctx, q, `SELECT revision FROM session_bases WHERE workspace = $1 AND session = $2 AND path = $3`, id, path)
	if errors.Is(err, db.ErrNotFound) {
		return "", nil
	}
	return revision, err
}

// SetBase replaces what Base returns.
func SetBase(ctx context.Context, tx *db.Tx, id, path, revision string) error {
	if revision == "" {
		return tx.Exec(ctx, `DELETE FROM session_bases WHERE workspace = $1 AND session = $2 AND path = $3`, id, path)
	}
	return tx.Exec(ctx, `INSERT INTO session_bases (workspace, session, path, revision) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace, session, path) DO UPDATE SET revision = excluded.revision`, id, path, revision)
}
