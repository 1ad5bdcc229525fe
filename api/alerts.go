package api

// AlertDeps is what the routes of this file work with.
type AlertDeps struct{}

func (s *server) alertRoutes() []route { return nil }
