package main

import (
	"context"

	"chiusa/internal/workspace"
)

type statusCmd struct{ jsonFlag }

func (c *statusCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	status, err := p.Status(ctx)
	switch {
	case err != nil:
		return err
	case c.JSON:
		out.json(status)
	default:
		out.line("messages  %d", status.Messages)
		out.line("pages     %d", status.Pages)
		out.line("pending   %d", status.Pending)
	}
	return nil
}
