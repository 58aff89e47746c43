package workspace

import (
	"context"

	"chiusa/internal/provenance"
	"chiusa/internal/review"
)

func (w *Workspace) placeItem(context.Context, *review.Item, []provenance.Source) error { return nil }
