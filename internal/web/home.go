package web

import "chiusa/internal/web/ui"

func (s *server) homeRoutes() {
	s.get("/", func(r *request) error { return r.Redirect(303, "/account") })
}

func (r *request) banners() ([]ui.Banner, error) { return nil, nil }
