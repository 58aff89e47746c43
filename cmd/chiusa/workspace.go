package main

import (
	"context"
	"strings"

	"chiusa/gate"
	"chiusa/internal/workspace"
)

type workspaceCmd struct {
	Create workspaceCreateCmd `cmd:"" help:"Make a workspace, with mail, memory, keys and a ledger of its own."`
	List   workspaceListCmd   `cmd:"" help:"List the workspaces."`
}

type workspaceCreateCmd struct {
	Name   string `arg:"" help:"Lower-case letters and digits, with - _ or . between them."`
	Policy string `placeholder:"TEMPLATE" help:"The policy to start from."`
}

func (*workspaceCreateCmd) Help() string {
	return "The templates are " + strings.Join(gate.Templates(), ", ") + `.

  chiusa workspace create acme --policy strict
  chiusa key create triage --workspace acme`
}

func (c *workspaceCreateCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	var err error
	if c.Policy == "" {
		err = in.CreateWorkspace(ctx, c.Name)
	} else {
		err = in.CreateWorkspaceFrom(ctx, c.Name, c.Policy)
	}
	if err != nil {
		return err
	}
	out.note("Made %s. Act in it with --workspace %[1]s.", c.Name)
	return nil
}

type workspaceListCmd struct{ jsonFlag }

func (c *workspaceListCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	names, err := in.Names(ctx)
	if err == nil {
		list(out, c.JSON, names, "", []string{"NAME"}, func(name string) []string { return []string{name} })
	}
	return err
}
