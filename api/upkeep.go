package api

// UpkeepDeps is what the routes of this file work with.
type UpkeepDeps struct{}

func (s *server) upkeepRoutes() []route { return nil }
