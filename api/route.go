package api

import (
	"net/http"
	"net/url"
	"strings"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/model"
)

// A route below one of the last two is given the site or customer, after the caller's rights on it are checked.
const (
	v1           = "/api/v1"
	sitePath     = v1 + "/sites/{site}"
	customerPath = v1 + "/customers/{customer}"
)

// route is one operation. With neither need nor open, it refuses everyone.
type route struct {
	method, path string
	need         access.Rights
	open         bool     // needs no key
	params       []string // of the query string; any other is refused
	checksParams bool     // the handler refuses unknown parameters itself
	// handle returns an error only if it has written nothing.
	handle func(http.ResponseWriter, *request) error
}

// request is one whose caller has the rights that its route needs.
type request struct {
	*http.Request
	query     url.Values
	principal access.Principal
	site      model.Site
	customer  model.Customer
}

func (s *server) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, received *http.Request) {
		r := &request{Request: received}
		err := s.authorize(route, r)
		if err == nil {
			r.query, err = httpx.Query(received)
		}
		if err == nil && len(r.query) > 0 && !route.checksParams {
			err = httpx.OnlyParams(r.query, route.params...)
		}
		if err == nil {
			err = route.handle(w, r)
		}
		if err != nil {
			httpx.Fail(w, received, s.Logger, err)
		}
	}
}

func (s *server) authorize(route route, r *request) (err error) {
	if route.open {
		return nil
	}
	if r.principal, err = s.guard.Authenticate(r.Context(), httpx.Bearer(r.Request)); err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(route.path, sitePath):
		r.site, err = s.guard.Site(r.Context(), r.principal, httpx.PathParam(r.Request, "site"), route.need)
	case strings.HasPrefix(route.path, customerPath):
		r.customer, err = s.guard.Customer(r.Context(), r.principal, httpx.PathParam(r.Request, "customer"), route.need)
	default:
		err = r.principal.Require(route.need)
	}
	return err
}

// sites returns the site in the path, or those of the customer in the path.
func (s *server) sites(r *request) ([]model.Site, error) {
	if r.customer.ID == "" {
		return []model.Site{r.site}, nil
	}
	view, err := s.Catalog.View(r.Context())
	if err != nil {
		return nil, err
	}
	sites := view.SitesOf(r.customer.ID)
	if len(sites) == 0 {
		return nil, model.Errorf(model.NotFound, "the customer %q has no sites: add one with `byline site add --customer`", r.customer.Name)
	}
	return sites, nil
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
