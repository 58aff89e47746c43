package web

import (
	"context"

	"chiusa/internal/auth"
	"chiusa/internal/workspace"
)

type personKey struct{}

// reader returns the person that a page is rendered for.
func reader(ctx context.Context) *workspace.Person { return ctx.Value(personKey{}).(*workspace.Person) }

// may tells a page whether to offer an act. The use case decides whether it runs.
func may(ctx context.Context, role auth.Role) bool { return reader(ctx).Role() >= role }
