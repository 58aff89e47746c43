package auth

import (
	"context"
	"crypto/rand"
	"strings"

	"chiusa/internal/db"
)

// MetricsToken reads metrics and nothing else.
type MetricsToken struct {
	Workspace  string
	Everywhere bool
}

// IssueMetricsToken returns the secret of a token that replaces any earlier one.
func IssueMetricsToken(ctx context.Context, tx *db.Tx, everywhere bool) (string, error) {
	secret := KeyPrefix + "metrics_" + strings.ToLower(rand.Text())
	return secret, tx.Exec(ctx, `INSERT INTO metrics_tokens (workspace, everywhere, hash) VALUES ($1, $2, $3)
		ON CONFLICT (workspace, everywhere) DO UPDATE SET hash = excluded.hash`, everywhere, hashSecret(secret))
}

// FindMetricsToken returns the token that a secret belongs to, or db.ErrNotFound.
func FindMetricsToken(ctx context.Context, global db.Querier, secret string) (MetricsToken, error) {
	return db.One(ctx, global, func(row db.Row) (t MetricsToken, err error) {
		err = row.Scan(&t.Workspace, &t.Everywhere)
		return t, err
	}, `SELECT workspace, everywhere FROM metrics_tokens WHERE hash = $1`, hashSecret(strings.TrimSpace(secret)))
}
