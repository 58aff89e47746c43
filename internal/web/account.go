package web

import (
	"net/http"

	"chiusa/internal/auth"
)

func (s *server) accountRoutes() {
	s.get("/account", func(r *request) error {
		hasPassword, err := r.visitor.HasPassword(r.ctx)
		if err != nil {
			return err
		}
		return r.render(accountPage(hasPassword))
	})
	s.post("/account/password", func(r *request) error {
		session, err := r.visitor.ChangePassword(r.ctx, r.form("current"), r.form("password"), clientOf(r))
		if err != nil {
			return err
		}
		r.secret = session
		s.setCookie(r, sessionCookie, session, auth.BrowserSession.Lifetime())
		return r.done("/account", "Your password is set, and your other browsers are signed out")
	})
	s.post("/switch", func(r *request) error {
		if err := r.visitor.Switch(r.ctx, r.form("to")); err != nil {
			return err
		}
		return r.Redirect(http.StatusSeeOther, "/queue")
	})
	s.post("/bind", func(r *request) error {
		if err := r.visitor.Bind(r.ctx, r.form("_browser")); err != nil {
			return err
		}
		return r.NoContent(http.StatusNoContent)
	})
	s.post("/signout", func(r *request) error {
		if err := r.visitor.SignOut(r.ctx); err != nil {
			return err
		}
		s.takeCookie(r, sessionCookie)
		return r.Redirect(http.StatusSeeOther, "/signin")
	})
}
