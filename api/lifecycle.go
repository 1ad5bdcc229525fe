package api

// LifecycleDeps is what the routes of this file work with.
type LifecycleDeps struct{}

func (s *server) lifecycleRoutes() []route { return nil }
