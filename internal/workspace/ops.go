package workspace

import (
	"context"
	"errors"

	"chiusa/gate"
)

// Ready reports whether both databases answer.
func (in *Installation) Ready(ctx context.Context) error {
	return errors.Join(in.main.Ping(ctx), in.mail.Ping(ctx))
}

// CreateWorkspaceFrom makes a workspace whose policy starts as a template.
func (in *Installation) CreateWorkspaceFrom(ctx context.Context, name, template string) error {
	policy, err := gate.Template(template)
	if err != nil {
		return refuse(Invalid, "%w", err)
	}
	if err := in.CreateWorkspace(ctx, name); err != nil {
		return err
	}
	owner, err := in.Operator(ctx, name)
	if err != nil {
		return err
	}
	return owner.ApplyPolicy(ctx, policy)
}
