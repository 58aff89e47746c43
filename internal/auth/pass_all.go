package auth

import (
	"context"

	"chiusa/internal/db"
)

// EndAllPasses ends every link, invitation, browser session and clone token.
func EndAllPasses(ctx context.Context, global *db.Tx) error {
	return global.Exec(ctx, `DELETE FROM passes`)
}
