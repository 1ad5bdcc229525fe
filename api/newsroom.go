package api

// NewsroomDeps is what the routes of this file work with.
type NewsroomDeps struct{}

func (s *server) newsroomRoutes() []route { return nil }
