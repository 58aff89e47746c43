package workspace

import (
	"context"
	"errors"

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
