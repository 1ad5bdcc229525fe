package api

import (
	"cmp"
	"io"
	"net/http"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/sheet"
)

func (s *server) reportRoutes() (routes []route) {
	for _, owner := range []string{sitePath, customerPath} {
		routes = append(routes,
			s.reportRoute(owner+"/top/{thing}", s.top, "sort", "limit", "cursor"),
			s.reportRoute(owner+"/details/{thing}", s.details, "key", "interval", "sort", "limit"),
			s.reportRoute(owner+"/timeline", s.timeline, "interval"),
			s.reportRoute(owner+"/search", s.search, "q", "sort", "limit", "cursor"),
			route{method: http.MethodGet, path: owner + "/span", need: access.Read, handle: s.span},
		)
	}
	return routes
}

// report is an answer in both of its forms.
type report struct {
	name    string
	summary query.Summary
	json    any
	csv     func(io.Writer) error
}

func (s *server) reportRoute(path string, answer func(*request, query.Question) (report, error), params ...string) route {
	params = append(params, "format")
	handle := func(w http.ResponseWriter, r *request) error {
		question, err := query.Parse(r.query, params...)
		if err != nil {
			return err
		}
		format := cmp.Or(r.query.Get("format"), "json")
		if question.All = format == "csv"; !question.All && format != "json" {
			return model.Errorf(model.Invalid, "unknown format %q: use json or csv", format)
		}
		if question.Sites, err = s.sites(r); err != nil {
			return err
		}
		report, err := answer(r, question)
		if err != nil {
			return err
		}
		if format == "json" {
			return httpx.JSON(w, http.StatusOK, report.json)
		}
		httpx.SetContentType(w, sheet.ContentType)
		w.Header().Set("Content-Disposition", sheet.Disposition(cmp.Or(r.site.Domain, r.customer.Name)+"-"+report.name, report.summary))
		_ = report.csv(w) // fails only if the client is gone
		return nil
	}
	return route{method: http.MethodGet, path: path, need: access.Read, checksParams: true, handle: handle}
}

func (s *server) top(r *request, question query.Question) (report, error) {
	thing, err := query.ParseThing(httpx.PathParam(r.Request, "thing"))
	if err != nil {
		return report{}, err
	}
	ranking, err := s.Reports.Top(r.Context(), question, thing)
	if err != nil {
		return report{}, err
	}
	return rankingReport("top-"+string(thing), thing, ranking), nil
}

func (s *server) search(r *request, question query.Question) (report, error) {
	text := r.query.Get("q")
	if text == "" {
		return report{}, model.Errorf(model.Invalid, `the parameter "q" is required: the words to search for`)
	}
	ranking, err := s.Reports.Search(r.Context(), question, text)
	if err != nil {
		return report{}, err
	}
	return rankingReport("search", model.Page, ranking), nil
}

func rankingReport(name string, thing model.Thing, ranking *query.Ranking) report {
	return report{name, ranking.Summary, ranking, func(w io.Writer) error { return sheet.Ranking(w, thing, ranking) }}
}

func (s *server) details(r *request, question query.Question) (report, error) {
	thing, err := query.ParseThing(httpx.PathParam(r.Request, "thing"))
	if err != nil {
		return report{}, err
	}
	key := r.query.Get("key")
	if key == "" {
		return report{}, model.Errorf(model.Invalid, `the parameter "key" is required: the %s to report on`, thing)
	}
	details, err := s.Reports.Details(r.Context(), question, thing, key)
	if err != nil {
		return report{}, err
	}
	return report{string(thing) + "-details", details.Summary, details, func(w io.Writer) error { return sheet.Details(w, details) }}, nil
}

func (s *server) timeline(r *request, question query.Question) (report, error) {
	timeline, err := s.Reports.Timeline(r.Context(), question)
	if err != nil {
		return report{}, err
	}
	return report{"timeline", timeline.Summary, timeline, func(w io.Writer) error { return sheet.Timeline(w, timeline) }}, nil
}
