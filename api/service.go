package api

import (
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/model"
)

func (s *server) serviceRoutes() []route {
	return []route{
		{method: http.MethodGet, path: "/healthz", open: true, handle: alive},
		{method: http.MethodGet, path: "/readyz", open: true, handle: s.ready},
		{method: http.MethodGet, path: "/metrics", need: access.Admin, handle: s.metrics},
		{method: http.MethodGet, path: "/openapi.json", need: access.AnyKey, handle: describeAPI},
	}
}

func alive(w http.ResponseWriter, _ *request) error { return allWell(w) }

func allWell(w http.ResponseWriter) error {
	return httpx.JSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *server) ready(w http.ResponseWriter, r *request) error {
	if err := s.Ready(r.Context()); err != nil {
		return model.Errorf(model.Unavailable, "not ready: %w", httpx.Explain(r.Request, s.Logger, err))
	}
	return allWell(w)
}

func (s *server) metrics(w http.ResponseWriter, r *request) error {
	s.Metrics.ServeHTTP(w, r.Request)
	return nil
}
