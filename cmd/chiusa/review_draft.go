package main

import "chiusa/internal/workspace"

type draftFlags struct{}

func (f *draftFlags) choice() (workspace.DraftChoice, error) { return workspace.DraftChoice{}, nil }

func showDraft(*console, *workspace.DraftView) {}
