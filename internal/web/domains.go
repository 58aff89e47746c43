package web

func (s *server) domainRoutes() {}
