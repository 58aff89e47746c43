package main

import (
	"context"
	"strings"

	"chiusa/internal/workspace"
)

type forgetCmd struct {
	Sender  string `arg:"" help:"An address, or @ and a domain with its subdomains."`
	Confirm bool   `help:"Do it. Without this, only say what would be removed."`
	jsonFlag
}

func (*forgetCmd) Help() string {
	return `It cannot be undone. The mail server keeps its copies, which are not fetched again; the sender's later mail is taken as usual.

  chiusa forget ada@example.org
  chiusa forget @example.org --confirm`
}

func (c *forgetCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	f, err := p.Forget(ctx, c.Sender, c.Confirm)
	if err != nil {
		return err
	}
	if c.JSON {
		out.json(f)
		return nil
	}
	out.line("Messages, with their cards:  %d", f.Messages)
	out.line("Text of drafts:              %d", f.Drafts)
	out.line("Text of items in the queue:  %d", f.Items)
	if len(f.Cancelled) > 0 {
		out.line("Waiting replies, cancelled:  %s", strings.Join(f.Cancelled, " "))
	}
	if len(f.Kept) > 0 {
		out.line("Kept until decided or sent:  %s (then forget the sender again)", strings.Join(f.Kept, " "))
	}
	if f.Confirmed {
		out.note("Forgotten. What was written to the wiki stays in git, and backups keep what they have.")
	} else {
		out.note("This was a dry run; add --confirm to remove them. What was written to the wiki stays in git:\n"+
			"'chiusa trace %s' lists it, but only until the mail is forgotten.", c.Sender)
	}
	return nil
}
