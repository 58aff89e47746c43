package workspace

import (
	"context"
	"errors"

	"chiusa/internal/review"
)

type proposalKind struct{}

var errProposal = errors.New("no such items exist yet")

func (proposalKind) show(context.Context, *Person, *ItemView) error     { return errProposal }
func (proposalKind) approve(context.Context, *decision, Approval) error { return errProposal }
func (proposalKind) decline(context.Context, *decision) error           { return errProposal }
func (proposalKind) reopen(context.Context, *decision) error            { return errProposal }
func (proposalKind) report(context.Context, *turn, review.Item, *ItemStatus) error {
	return errProposal
}

// ProposalView is the content of an item.
type ProposalView struct{}

// ProposalChoice is what a person chooses when approving.
type ProposalChoice struct{}
