package lock

import (
	"context"
	"time"

	"chiusa/internal/db"
)

// CountVerdicts counts the decisions made since then, by the name of their verdict.
func CountVerdicts(ctx context.Context, q db.Querier, since time.Time) (map[string]int, error) {
	counts := map[string]int{}
	return counts, db.Each(ctx, q, func(row db.Row) error {
		var verdict string
		var count int
		err := row.Scan(&verdict, &count)
		counts[verdict] = count
		return err
	}, `SELECT verdict, COUNT(*) FROM decisions WHERE workspace = $1 AND at >= $2 GROUP BY verdict`, since)
}
