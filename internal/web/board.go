package web

import "chiusa/internal/board"

func (s *server) boardRoutes() {
	s.get("/board", func(r *request) error {
		sent := r.QueryParam("sent") != ""
		posts, next, err := r.person.Posts(r.ctx, sent, board.Page{Before: r.QueryParam("before")})
		if err != nil {
			return err
		}
		return r.render(boardPage(sent, posts, r.more("before", next)))
	})
}
