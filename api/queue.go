package api

// QueueDeps is what the routes of this file work with.
type QueueDeps struct{}

func (s *server) queueRoutes() []route { return nil }
