// Package api is Byline's REST API.
//
// To add routes, write a file with a method like siteRoutes, name it in routes,
// and describe its paths in a file of their own under openapi/.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"

	"byline/api/httpx"
	"byline/ingest"
	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/store"
)

// Deps is what the routes work with. All of it is required.
type Deps struct {
	Catalog    *catalog.Catalog
	Collector  *ingest.Collector
	Reports    *query.Service
	Syncer     *ingest.Syncer
	Store      store.Store
	Log        eventlog.Log
	AdminToken string
	Logger     *slog.Logger
	Clock      model.Clock
	// Ready returns nil once the server can ingest and answer. Anyone may read its error, if that has a code.
	Ready   func(context.Context) error
	Metrics http.Handler
	Meter   *metrics.Meter

	LifecycleDeps
	UpkeepDeps
	NewsroomDeps
	AlertDeps
	QueueDeps
}

type server struct {
	Deps
	guard *access.Guard
}

// Mount adds the API to a router.
func Mount(router *chi.Mux, deps Deps) {
	s := &server{Deps: deps, guard: access.NewGuard(deps.Catalog, deps.AdminToken)}
	for _, route := range s.routes() {
		router.Method(route.method, route.path, s.serve(route))
	}
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		httpx.Fail(w, r, s.Logger, model.Errorf(model.NotFound, "there is no such route: see /openapi.json"))
	})
	router.MethodNotAllowed(refuseMethod(router))
}

func (s *server) routes() []route {
	return slices.Concat(
		s.serviceRoutes(),
		s.eventRoutes(),
		s.reportRoutes(),
		s.siteRoutes(),
		s.keyRoutes(),
		s.importRoutes(),
		s.exportRoutes(),
		s.lifecycleRoutes(),
		s.upkeepRoutes(),
		s.newsroomRoutes(),
		s.alertRoutes(),
		s.queueRoutes(),
	)
}

func refuseMethod(router chi.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
				w.Header().Add("Allow", method)
			}
		}
		const status = http.StatusMethodNotAllowed
		httpx.WriteProblem(w, status, httpx.NewProblem(status, "this route does not take "+r.Method+": see the Allow header"))
	}
}
