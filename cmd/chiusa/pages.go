package main

import (
	"context"

	"github.com/labstack/echo/v4"

	"chiusa/internal/workspace"
)

// pageFlags are the flags of serve that concern the pages.
type pageFlags struct {
	// demo adds the pages that only the demo has.
	demo bool
}

func (f *pageFlags) mountPages(context.Context, *echo.Echo, *workspace.Installation) error {
	return nil
}

// invite prints a one-time sign-in link while nobody can sign in otherwise.
func (f *pageFlags) invite(context.Context, *console, *workspace.Installation) error { return nil }
