package api

import (
	"math"
	"net/http"

	"byline/api/httpx"
	"byline/internal/archive"
	"byline/internal/model"
)

// Span has the local dates of the first and the last event. It is empty if there is none.
type Span struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func (s *server) span(w http.ResponseWriter, r *request) error {
	sites, err := s.sites(r)
	if err != nil {
		return err
	}
	first, last := model.Day(math.MaxInt), model.Day(0)
	for _, site := range sites {
		calendar := site.Calendar()
		customer, box, err := s.Catalog.Owner(r.Context(), site)
		if err != nil {
			return err
		}
		days, err := archive.Open(s.Store, box, site.ID).Days(r.Context())
		if err != nil {
			return err
		}
		kept := customer.FirstKeptDay(s.Clock().UnixMilli())
		for _, day := range days {
			for _, span := range day.Origins {
				if day.Day >= kept {
					first, last = min(first, calendar.DayOf(span.First)), max(last, calendar.DayOf(span.Last))
				}
			}
		}
	}
	if first > last {
		return httpx.JSON(w, http.StatusOK, Span{})
	}
	return httpx.JSON(w, http.StatusOK, Span{first.String(), last.String()})
}
