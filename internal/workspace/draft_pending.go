package workspace

import (
	"context"
	"errors"

	"chiusa/internal/db"
)

type readPage struct {
	path, body string
	shareable  bool
}

func (w *Workspace) pageRead(context.Context, db.Querier, string) (readPage, error) {
	return readPage{}, errors.New("no pages exist yet")
}

func (t *turn) refuseDecoys(context.Context, ...string) error { return nil }

func (t *turn) usedOtherTools(context.Context, string) (bool, error) { return true, nil }
