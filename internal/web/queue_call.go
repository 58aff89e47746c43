package web

import (
	"chiusa/internal/web/ui"
	"chiusa/internal/workspace"
)

func readCallChoice(*request, *workspace.CallChoice) error { return nil }

func (r *request) banners() ([]ui.Banner, error) { return nil, nil }
