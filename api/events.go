package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"byline/api/httpx"
	"byline/ingest"
	"byline/ingest/format"
	"byline/ingest/importer"
	"byline/internal/access"
	"byline/internal/eventlog"
	"byline/internal/metrics"
	"byline/internal/model"
)

const (
	// MaxEventsBytes holds about 100,000 events. More than that is a job for an import.
	MaxEventsBytes = 32 << 20
	// MaxBadEvents is as many as that. Only a body that is no list of events has more.
	MaxBadEvents = 100_000
)

var errNotEvents = errors.New("too many bad events")

// Receipt says what became of the events in a request.
type Receipt struct {
	Accepted int                  `json:"accepted"`
	Skipped  int                  `json:"skipped"`
	Rejected []importer.Rejection `json:"rejected"`
	// MoreRejected counts the bad events beyond those listed.
	MoreRejected int `json:"more_rejected,omitempty"`
}

func (s *server) eventRoutes() []route {
	return []route{
		{method: http.MethodPost, path: sitePath + "/events", need: access.Write, handle: s.postEvents},
		{method: http.MethodPut, path: sitePath + "/pages", need: access.Write, handle: s.putPage},
		{method: http.MethodPost, path: sitePath + "/sync", need: access.AnyKey, handle: s.sync},
	}
}

func (s *server) postEvents(w http.ResponseWriter, r *request) error {
	ctx := r.Context()
	calendar := r.site.Calendar()
	batch, err := s.Collector.Begin(ctx, r.site, ingest.Intake{Lane: eventlog.Live, Source: "api", Trust: model.TrustEvent})
	if err != nil {
		return err
	}
	receipt, meter := Receipt{Rejected: []importer.Rejection{}}, s.Meter.Events(r.site)
	err = httpx.WithBody(r.Request, MaxEventsBytes, func(body []byte) error {
		return format.ReadBody(body, calendar.Zone, func(record *format.Record) error {
			skipped, bad := record.Skip, record.Err
			if skipped == "" && bad == nil {
				skipped, bad = batch.Add(record.Line, &record.Submission)
			}
			receipt.count(meter, record.Line, skipped, bad)
			switch {
			case len(receipt.Rejected)+receipt.MoreRejected > MaxBadEvents:
				return fmt.Errorf("%w: over %d were rejected, so nothing after line %d was read", errNotEvents, MaxBadEvents, record.Line)
			case batch.Full():
				return batch.Flush(ctx)
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, errNotEvents) {
		return err
	}
	if err := batch.Flush(ctx); err != nil {
		return err
	}
	switch meter.Accept(receipt.Accepted); {
	case err != nil:
		return refuse(w, receipt, err.Error())
	case receipt.Accepted+receipt.Skipped > 0:
		return httpx.JSON(w, http.StatusAccepted, &receipt)
	case len(receipt.Rejected) > 0:
		return refuse(w, receipt, "every event was rejected")
	}
	return model.Errorf(model.Invalid, "the body holds no event: send JSON Lines, or a JSON array")
}

func (r *Receipt) count(meter *metrics.Events, line int, skipped string, bad error) {
	switch {
	case bad != nil:
		if meter.Reject(bad); len(r.Rejected) < importer.MaxListedRejections {
			r.Rejected = append(r.Rejected, importer.Rejection{Line: line, Reason: bad.Error()})
		} else {
			r.MoreRejected++
		}
	case skipped != "":
		meter.Skip(skipped)
		r.Skipped++
	default:
		r.Accepted++
	}
}

func refuse(w http.ResponseWriter, receipt Receipt, why string) error {
	detail := fmt.Sprintf("%s; line %d: %s", why, receipt.Rejected[0].Line, receipt.Rejected[0].Reason)
	httpx.WriteProblem(w, http.StatusBadRequest, struct {
		httpx.Problem
		Receipt
	}{httpx.NewProblem(http.StatusBadRequest, detail), receipt})
	return nil
}

func (s *server) putPage(w http.ResponseWriter, r *request) error {
	var page struct {
		URL   string          `json:"url"`
		Metas json.RawMessage `json:"metas"`
	}
	if err := httpx.ReadJSON(r.Request, &page); err != nil {
		return err
	}
	if page.Metas == nil {
		return model.Errorf(model.Invalid, "metas is required: an empty object clears the page's metadata")
	}
	calendar := r.site.Calendar()
	metas, err := format.ReadMetas(page.Metas, calendar.Zone)
	if err != nil {
		return err
	}
	if err := s.Collector.Describe(r.Context(), r.site, page.URL, metas, model.TrustEditor); err != nil {
		return err
	}
	return allWell(w)
}

func (s *server) sync(w http.ResponseWriter, r *request) error {
	if err := s.Syncer.Sync(r.Context(), r.site); err != nil {
		return err
	}
	return allWell(w)
}
