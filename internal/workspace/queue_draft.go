package workspace

import (
	"context"
	"errors"

	"chiusa/internal/review"
)

type draftKind struct{}

var errDraft = errors.New("no such items exist yet")

func (draftKind) show(context.Context, *Person, *ItemView) error                { return errDraft }
func (draftKind) approve(context.Context, *decision, Approval) error            { return errDraft }
func (draftKind) decline(context.Context, *decision) error                      { return errDraft }
func (draftKind) reopen(context.Context, *decision) error                       { return errDraft }
func (draftKind) report(context.Context, *turn, review.Item, *ItemStatus) error { return errDraft }

// DraftView is the content of an item.
type DraftView struct{}

// DraftChoice is what a person chooses when approving.
type DraftChoice struct{}

// DraftStatus is what queue_status adds for a draft.
type DraftStatus struct{}

type outboxState struct{}

func (j *Jobs) outboxJobs() []job { return nil }
