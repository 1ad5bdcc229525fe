package api

import (
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/metrics"
	"byline/internal/model"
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

func (s *server) upkeepRoutes() []route {
	return []route{
		{method: http.MethodPut, path: customerPath + "/retention", need: access.Admin, handle: s.putRetention},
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
