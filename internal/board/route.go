package board

import (
	"cmp"
	"context"
	"slices"

	"chiusa/internal/db"
)

// Route lets one workspace post to another, and not the reverse. Either end
// may be Everyone.
type Route struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Open opens a route.
func Open(ctx context.Context, global *db.Tx, route Route) error {
	return global.Exec(ctx, `INSERT INTO board_routes (sender, recipient) VALUES ($1, $2) ON CONFLICT DO NOTHING`, route.From, route.To)
}

// Close closes a route, or returns db.ErrNotFound. What it carried stays.
func Close(ctx context.Context, global *db.Tx, route Route) error {
	closed, err := global.Change(ctx, `DELETE FROM board_routes WHERE sender = $1 AND recipient = $2`, route.From, route.To)
	if err == nil && closed == 0 {
		return db.ErrNotFound
	}
	return err
}

// Routes lists the open routes.
func Routes(ctx context.Context, global db.Querier) ([]Route, error) {
	routes, err := db.All(ctx, global, func(row db.Row) (r Route, err error) {
		err = row.Scan(&r.From, &r.To)
		return r, err
	}, `SELECT sender, recipient FROM board_routes`)
	slices.SortFunc(routes, func(a, b Route) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return routes, err
}

// Reachable lists the other workspaces that this one may post to.
func Reachable(ctx context.Context, q db.Querier) ([]string, error) {
	names, err := db.Values[string](ctx, q, `SELECT w.workspace FROM workspaces w WHERE w.workspace <> $1
		AND EXISTS (SELECT 1 FROM board_routes WHERE sender IN ($1, $2) AND recipient IN (w.workspace, $2))`, Everyone)
	slices.Sort(names)
	return names, err
}
