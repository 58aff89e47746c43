package ledger

import (
	"context"

	"chiusa/internal/db"
)

// Lengths returns how many entries each workspace's ledger has, unchecked: it
// is a hint that something has happened.
func Lengths(ctx context.Context, global db.Querier) (map[string]int64, error) {
	lengths := map[string]int64{}
	return lengths, db.Each(ctx, global, func(row db.Row) error {
		var workspace string
		var length int64
		err := row.Scan(&workspace, &length)
		lengths[workspace] = length
		return err
	}, `SELECT workspace, seq FROM ledger_heads`)
}
