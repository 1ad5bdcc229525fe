package api

import (
	"cmp"
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/backup"
	"byline/internal/catalog"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/upkeep"
)

// Longer than events can be old, and far from overflowing a date.
const maxRetentionDays = 36_500

// UpkeepDeps is what the routes of this file work with.
type UpkeepDeps struct {
	Meter *metrics.Meter
}

// Retention is how long a customer's events are kept. 0 is for ever.
type Retention struct {
	Days *int `json:"days"`
}

// Erased names the sites from which visitors were erased.
type Erased struct {
	Sites []string `json:"sites"`
}

func (s *server) upkeepRoutes() []route {
	return []route{
		{method: http.MethodPut, path: customerPath + "/retention", need: access.Admin, handle: s.putRetention},
		{method: http.MethodPost, path: sitePath + "/erasures", need: access.Admin, handle: s.erase},
		{method: http.MethodPost, path: customerPath + "/erasures", need: access.Admin, handle: s.erase},
		{method: http.MethodGet, path: v1 + "/backup", need: access.Admin, handle: s.backup},
		{method: http.MethodPost, path: sitePath + "/check", need: access.Admin, params: []string{"damaged"}, handle: s.checkSite},
	}
}

func (s *server) putRetention(w http.ResponseWriter, r *request) error {
	var wanted Retention
	if err := httpx.ReadJSON(r.Request, &wanted); err != nil {
		return err
	}
	if wanted.Days == nil || *wanted.Days < 0 || *wanted.Days > maxRetentionDays {
		return model.Errorf(model.Invalid, "the retention is from 1 to %d days, or 0 to keep events for ever", maxRetentionDays)
	}
	err := s.Catalog.Update(r.Context(), func(draft *catalog.View) error {
		customer, _ := catalog.Customers.Get(draft, r.customer.ID) // customers are never deleted
		customer.RetentionDays = *wanted.Days
		return catalog.Customers.Put(draft, customer.ID, customer)
	})
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, wanted)
}

// erase takes the visitors in the body, since proxies log URLs.
func (s *server) erase(w http.ResponseWriter, r *request) error {
	var visitors upkeep.Visitors
	if err := httpx.ReadJSON(r.Request, &visitors); err != nil {
		return err
	}
	sites, err := s.sites(r)
	if err != nil {
		return err
	}
	eraser := upkeep.Eraser{Catalog: s.Catalog, Store: s.Store, Collector: s.Collector, Sync: s.Syncer.Sync}
	if err := eraser.Erase(r.Context(), sites, visitors); err != nil {
		return err
	}
	var erased Erased
	for _, site := range sites {
		erased.Sites = append(erased.Sites, site.Domain)
	}
	return httpx.JSON(w, http.StatusOK, erased)
}

func (s *server) backup(w http.ResponseWriter, r *request) error {
	httpx.SetContentType(w, "application/octet-stream")
	source := backup.Source{Store: s.Store, Catalog: s.Catalog, Collector: s.Collector}
	if err := source.Write(r.Context(), w); err != nil { // the stream has told the client
		s.Logger.Warn("a backup failed", "error", err)
	}
	return nil
}

func (s *server) checkSite(w http.ResponseWriter, r *request) error {
	damaged := cmp.Or(r.query.Get("damaged"), "keep")
	if damaged != "keep" && damaged != "discard" {
		return model.Errorf(model.Invalid, "unknown value %q of damaged: use keep or discard", damaged)
	}
	findings, err := upkeep.Check(r.Context(), s.Catalog, r.site, damaged == "discard")
	if err == nil && len(findings.Damaged) == 0 { // a damaged block would hold the repairs up for ever
		err = s.Syncer.Sync(r.Context(), r.site)
	}
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, findings)
}
