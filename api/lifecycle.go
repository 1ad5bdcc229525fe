package api

import (
	"encoding/json"
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/model"
	"byline/internal/status"
	"byline/migrations/rebuild"
	"byline/tiering"
)

// LifecycleDeps is what the routes of this file work with.
type LifecycleDeps struct {
	Keeper   *tiering.Keeper
	Rebuilds *rebuild.Manager
	Status   status.Reader
}

// TierLine is one line of a tiering run's answer: a step that has ended, or else the end of the run.
type TierLine struct {
	Step  *tiering.Step `json:"step,omitempty"`
	Steps int           `json:"steps"`
	Error string        `json:"error,omitempty"`
}

func (s *server) lifecycleRoutes() []route {
	return []route{
		{method: http.MethodGet, path: v1 + "/status", need: access.Admin, handle: s.getStatus},
		{method: http.MethodPost, path: v1 + "/tier", need: access.Admin, params: []string{"dry_run", "no_merge", "drop_lost"}, handle: s.tier},
		{method: http.MethodGet, path: v1 + "/policy", need: access.Admin, handle: s.getPolicy},
		{method: http.MethodPatch, path: v1 + "/policy", need: access.Admin, handle: s.setPolicy},
		{method: http.MethodGet, path: customerPath + "/policy", need: access.Admin, handle: s.getPolicy},
		{method: http.MethodPatch, path: customerPath + "/policy", need: access.Admin, handle: s.setPolicy},
		{method: http.MethodPost, path: v1 + "/rebuilds", need: access.Admin, handle: s.startRebuild},
		{method: http.MethodDelete, path: v1 + "/rebuilds", need: access.Admin, params: []string{"site"}, handle: s.cancelRebuilds},
		{method: http.MethodGet, path: v1 + "/rebuilds/{id}", need: access.Admin, handle: s.getRebuild},
	}
}

func (s *server) getStatus(w http.ResponseWriter, r *request) error {
	now, err := s.Status(r.Context())
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, now)
}

// tier streams its steps, since a run can take hours. It stops when the client goes away.
func (s *server) tier(w http.ResponseWriter, r *request) error {
	var options tiering.Options
	for name, option := range map[string]*bool{"dry_run": &options.DryRun, "no_merge": &options.NoMerge, "drop_lost": &options.DropLost} {
		value := r.query.Get(name)
		if *option = value == "true"; !*option && value != "" && value != "false" {
			return model.Errorf(model.Invalid, "%s is %q: use true or false", name, value)
		}
	}
	steps := 0
	send := func(line TierLine) {
		httpx.SetContentType(w, "application/x-ndjson")
		_ = json.NewEncoder(w).Encode(line) // a client that has left ends the run
		_ = http.NewResponseController(w).Flush()
	}
	err := s.Keeper.Run(r.Context(), options, func(step tiering.Step, total int) {
		steps = total
		send(TierLine{Step: &step, Steps: total})
	})
	switch {
	case err == nil:
		send(TierLine{Steps: steps})
	case steps == 0:
		return err
	default:
		send(TierLine{Steps: steps, Error: httpx.Explain(r.Request, s.Logger, err).Detail})
	}
	return nil
}

func (s *server) getPolicy(w http.ResponseWriter, r *request) error {
	view, err := s.Catalog.Latest(r.Context())
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, tiering.PolicyOf(view, r.customer.ID).Settings())
}

func (s *server) setPolicy(w http.ResponseWriter, r *request) error {
	var changes tiering.Settings
	if err := httpx.ReadJSON(r.Request, &changes); err != nil {
		return err
	}
	if err := tiering.SetPolicy(r.Context(), s.Catalog, r.customer.ID, changes); err != nil {
		return err
	}
	return s.getPolicy(w, r)
}

func (s *server) startRebuild(w http.ResponseWriter, r *request) error {
	var wanted rebuild.Request
	if err := httpx.ReadJSON(r.Request, &wanted); err != nil {
		return err
	}
	report, err := s.Rebuilds.Start(r.Context(), wanted)
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusAccepted, report)
}

func (s *server) getRebuild(w http.ResponseWriter, r *request) error {
	report, err := s.Rebuilds.Report(r.Context(), httpx.PathParam(r.Request, "id"))
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, report)
}

func (s *server) cancelRebuilds(w http.ResponseWriter, r *request) error {
	cancelled, err := s.Rebuilds.Cancel(r.Context(), r.query.Get("site"))
	if err != nil {
		return err
	}
	return writeList(w, cancelled, func(report rebuild.Report) rebuild.Report { return report })
}
