package main

import (
	"context"
	"strings"

	"chiusa/internal/board"
	"chiusa/internal/workspace"
)

type boardCmd struct {
	Read     boardReadCmd     `cmd:"" help:"Read the workspace's posts, newest first."`
	Allow    boardAllowCmd    `cmd:"" help:"Let one workspace post to another. None may until then."`
	Disallow boardDisallowCmd `cmd:"" help:"Close a route. What it carried stays."`
	Routes   boardRoutesCmd   `cmd:"" help:"List who may post to whom."`
	Prune    boardPruneCmd    `cmd:"" help:"Delete every workspace's old posts. It cannot be undone."`
}

type boardReadCmd struct {
	Sent   bool   `help:"What this workspace posted, in place of what it received."`
	Limit  int    `default:"20" help:"How many, up to 100."`
	Before string `placeholder:"ID" help:"Start after this post."`
	jsonFlag
}

func (c *boardReadCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	posts, next, err := p.Posts(ctx, c.Sent, board.Page{Before: c.Before, Limit: c.Limit})
	switch {
	case err != nil:
		return err
	case c.JSON:
		out.json(posts)
	case len(posts) == 0:
		out.note("There are no posts.")
	default:
		for _, post := range posts {
			out.line("%s  %s  %s -> %s", post.ID, when(post.At), post.From, post.To)
			// The margin keeps a post's lines from passing for another post.
			for line := range strings.Lines(post.Body) {
				out.text("  | " + line)
			}
		}
	}
	if next != "" {
		out.note("There are more: add --before %s.", next)
	}
	return nil
}

type routeArgs struct {
	From string `arg:"" help:"A workspace, or '*' for every one, also those made later."`
	To   string `arg:"" help:"Likewise."`
}

type boardAllowCmd struct{ routeArgs }

func (*boardAllowCmd) Help() string {
	return `A route runs one way. These two let a head office and its clients write to each other, while no client learns of another:

  chiusa board allow office '*'
  chiusa board allow '*' office`
}

func (c *boardAllowCmd) Run(ctx context.Context, in *workspace.Installation) error {
	return in.OpenBoardRoute(ctx, board.Route(c.routeArgs))
}

type boardDisallowCmd struct{ routeArgs }

func (c *boardDisallowCmd) Run(ctx context.Context, in *workspace.Installation) error {
	return in.CloseBoardRoute(ctx, board.Route(c.routeArgs))
}

type boardRoutesCmd struct{ jsonFlag }

func (c *boardRoutesCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	routes, err := in.BoardRoutes(ctx)
	if err == nil {
		list(out, c.JSON, routes, "No workspace may post to another; see 'chiusa board allow --help'.", []string{"FROM", "TO"},
			func(r board.Route) []string { return []string{r.From, r.To} })
	}
	return err
}

type boardPruneCmd struct {
	KeepDays uint16 `required:"" placeholder:"N" help:"Keep the posts of the last N days."`
}

func (c *boardPruneCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	pruned, err := in.PruneBoard(ctx, c.KeepDays)
	if err == nil {
		out.line("%d deleted", pruned)
	}
	return err
}
