package workspace

import (
	"context"
	"errors"
	"time"

	"chiusa/internal/auth"
	"chiusa/internal/board"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
)

// Posts returns what the workspace has received, or else what it has sent,
// newest first, with the Before of the next page.
func (p *Person) Posts(ctx context.Context, sent bool, page board.Page) (posts []board.Post, next string, err error) {
	read := board.Received
	if sent {
		read = board.Sent
	}
	posts, next, err = read(ctx, p.w.db, page)
	return posts, next, boardRefusal(err)
}

// Post returns a post that the workspace sent or received, or db.ErrNotFound.
func (p *Person) Post(ctx context.Context, id string) (board.Post, error) {
	return board.Get(ctx, p.w.db, id)
}

// PruneBoard deletes every workspace's posts that are older than some days, and
// counts them. Nothing else does: a post that was acknowledged stays until the
// operator says otherwise. The ledgers keep their hashes, so trace still works.
func (in *Installation) PruneBoard(ctx context.Context, days uint16) (pruned int64, err error) {
	if days == 0 {
		return 0, refuse(Invalid, "keep at least one day of posts")
	}
	owner, err := in.Operator(ctx, DefaultName)
	if err != nil {
		return 0, err
	}
	before := time.Now().UTC().AddDate(0, 0, -int(days))
	err = owner.authorize(ctx, auth.Owner, "board.prune", func(tx *db.Tx, record *ledger.Record) (err error) {
		record.Object = before.Format(time.RFC3339)
		pruned, err = board.Prune(ctx, tx.Global(), before)
		return err
	})
	return pruned, err
}

// BoardRoutes lists who may post to whom. Routes are the operator's alone: a
// workspace's owner must not learn by them which others exist.
func (in *Installation) BoardRoutes(ctx context.Context) ([]board.Route, error) {
	return board.Routes(ctx, in.main.Global())
}

// OpenBoardRoute lets one workspace post to another.
func (in *Installation) OpenBoardRoute(ctx context.Context, route board.Route) error {
	if route.From == route.To && route.From != board.Everyone {
		return refuse(Invalid, "a workspace does not post to itself; its agents share the wiki")
	}
	return in.changeRoute(ctx, "board.allow", route, board.Open)
}

// CloseBoardRoute undoes OpenBoardRoute.
func (in *Installation) CloseBoardRoute(ctx context.Context, route board.Route) error {
	err := in.changeRoute(ctx, "board.disallow", route, board.Close)
	if errors.Is(err, db.ErrNotFound) {
		return refuse(NotFound, "there is no route from %s to %s; see 'chiusa board routes'", route.From, route.To)
	}
	return err
}

// changeRoute records the change in the ledger of the first workspace that the
// route names, or else in the default one's.
func (in *Installation) changeRoute(ctx context.Context, action string, route board.Route, change func(context.Context, *db.Tx, board.Route) error) (err error) {
	var owner *Person
	for _, name := range []string{DefaultName, route.To, route.From} {
		if name == board.Everyone {
			continue
		}
		if owner, err = in.Operator(ctx, name); err != nil {
			return err
		}
	}
	return owner.authorize(ctx, auth.Owner, action, func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = ledger.Digest(route.From + " " + route.To)
		return change(ctx, tx.Global(), route)
	})
}
