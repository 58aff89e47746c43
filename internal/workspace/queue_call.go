package workspace

import (
	"context"
	"errors"

	"chiusa/internal/review"
)

type callKind struct{}

var errCall = errors.New("no such items exist yet")

func (callKind) show(context.Context, *Person, *ItemView) error                { return errCall }
func (callKind) approve(context.Context, *decision, Approval) error            { return errCall }
func (callKind) decline(context.Context, *decision) error                      { return errCall }
func (callKind) reopen(context.Context, *decision) error                       { return errCall }
func (callKind) report(context.Context, *turn, review.Item, *ItemStatus) error { return errCall }

// CallView is the content of an item.
type CallView struct{}

// CallChoice is what a person chooses when approving.
type CallChoice struct{}

// CallStatus is what queue_status adds for a held call.
type CallStatus struct{}

type lockState struct{}

func (j *Jobs) lockJobs() []job { return nil }
