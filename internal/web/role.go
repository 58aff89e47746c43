package web

import (
	"context"

	"chiusa/internal/auth"
	"chiusa/internal/workspace"
)

type personKey struct{}

// roleOf returns the role of the person that a page is rendered for.
func roleOf(ctx context.Context) auth.Role {
	return ctx.Value(personKey{}).(*workspace.Person).Role()
}

// may tells a page whether to offer an act. The use case decides whether it runs.
func may(ctx context.Context, role auth.Role) bool { return roleOf(ctx) >= role }
