package main

import "chiusa/internal/workspace"

type proposalFlags struct{}

func (f *proposalFlags) choice() (workspace.ProposalChoice, error) {
	return workspace.ProposalChoice{}, nil
}

func showProposal(*console, *workspace.ProposalView) {}
