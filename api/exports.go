package api

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/klauspost/compress/gzip"

	"byline/api/httpx"
	"byline/ingest/exporter"
	"byline/internal/access"
	"byline/internal/model"
)

func (s *server) exportRoutes() []route {
	return []route{
		{method: http.MethodGet, path: sitePath + "/export", need: access.Read, params: []string{"from", "until", "visitor", "part", "gzip"}, handle: s.export},
		{method: http.MethodGet, path: sitePath + "/export/days", need: access.Read, handle: s.exportDays},
	}
}

func (s *server) exporter() *exporter.Exporter {
	return &exporter.Exporter{Catalog: s.Catalog, Collector: s.Collector, Store: s.Store}
}

func (s *server) exportDays(w http.ResponseWriter, r *request) error {
	listing, err := s.exporter().List(r.Context(), r.site)
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, listing)
}

func selection(r *request) (exporter.Selection, error) {
	selected := exporter.Selection{
		Part: cmp.Or(exporter.Part(r.query.Get("part")), exporter.All),
		From: r.query.Get("from"), Until: r.query.Get("until"), Visitor: r.query.Get("visitor"),
	}
	switch {
	case !slices.Contains([]exporter.Part{exporter.All, exporter.Events, exporter.Pages}, selected.Part):
		return selected, model.Errorf(model.Invalid, "unknown part %q: use all, events or pages", selected.Part)
	case r.query.Has("visitor") && selected.Visitor == "": // one reader must not be handed everyone's events
		return selected, model.Errorf(model.Invalid, "visitor is empty: give the id that the reader's events were sent with")
	}
	return selected, nil
}

func (s *server) export(w http.ResponseWriter, r *request) error {
	var gzipped bool
	selected, err := selection(r)
	if err := cmp.Or(err, httpx.Flag(r.query, "gzip", &gzipped)); err != nil {
		return err
	}
	answer := &stream{w: w, contentType: "application/x-ndjson"}
	if gzipped {
		answer.contentType = "application/gzip"
		packer, _ := gzip.NewWriterLevel(answer, gzip.BestSpeed) // the level is valid
		if err = s.exporter().Export(r.Context(), packer, r.site, selected); err == nil {
			err = packer.Close()
		}
	} else {
		err = s.exporter().Export(r.Context(), answer, r.site, selected)
	}
	if err != nil && answer.begun {
		if r.Context().Err() == nil {
			s.Logger.ErrorContext(r.Context(), "an export was cut off", "site", r.site.Domain, "error", err)
		}
		panic(http.ErrAbortHandler) // breaks the connection, so that a part cannot pass for the whole
	}
	return err
}

// stream is an answer that can still become a problem document until its first write.
type stream struct {
	w           http.ResponseWriter
	contentType string
	begun       bool
}

func (s *stream) Write(p []byte) (int, error) {
	if !s.begun {
		httpx.SetContentType(s.w, s.contentType)
		s.begun = true
	}
	return s.w.Write(p)
}
