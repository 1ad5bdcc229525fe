package api

// TransferDeps is what the routes of this file work with.
type TransferDeps struct{}

func (s *server) transferRoutes() []route { return nil }
