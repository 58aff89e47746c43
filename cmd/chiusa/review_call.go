package main

import "chiusa/internal/workspace"

type callFlags struct{}

func (f *callFlags) choice() (workspace.CallChoice, error) { return workspace.CallChoice{}, nil }

func showCall(*console, *workspace.CallView) {}
