package main

import (
	"context"

	"chiusa/internal/workspace"
)

type workspaceCmd struct {
	Create workspaceCreateCmd `cmd:"" help:"Make a workspace, with mail, memory, keys and a ledger of its own."`
	List   workspaceListCmd   `cmd:"" help:"List the workspaces."`
}

type workspaceCreateCmd struct {
	Name string `arg:""`
}

func (c *workspaceCreateCmd) Run(ctx context.Context, out *console, in *workspace.Installation) error {
	if err := in.CreateWorkspace(ctx, c.Name); err != nil {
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
