package web

import (
	"strconv"
	"time"

	"chiusa/internal/workspace"
)

// pageSize is how many rows a list shows at once.
const pageSize = 50

func (s *server) sessionRoutes() {
	s.get("/sessions", func(r *request) error {
		var before time.Time
		if ms := r.number64("before"); ms > 0 {
			before = time.UnixMilli(ms)
		}
		sessions, err := r.person.Sessions(r.ctx, before, pageSize)
		if err != nil {
			return err
		}
		var more string
		if len(sessions) == pageSize {
			more = r.with("before", strconv.FormatInt(sessions[pageSize-1].Created.UnixMilli(), 10))
		}
		return r.render(sessionsPage(sessions, more))
	})
	s.get("/sessions/:id", func(r *request) error {
		session, err := r.person.Session(r.ctx, r.Param("id"))
		if err != nil {
			return err
		}
		return r.render(sessionPage(session))
	})
	s.postNamed("/sessions/unfreeze", (*workspace.Person).Unfreeze, "The session %s may call again")
}
