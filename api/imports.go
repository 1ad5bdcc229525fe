package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"byline/api/httpx"
	"byline/ingest/importer"
	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/model"
)

// imports has the routes of imports. They are not below a site, as one file may hold several.
type imports struct {
	*server
	importer *importer.Importer
}

func (s *server) importRoutes() []route {
	i := imports{s, &importer.Importer{Catalog: s.Catalog, Collector: s.Collector, Store: s.Store, Log: s.Log, Meter: s.Meter}}
	params := []string{"site", "timezone", "id", "format", "date_order", "until", "allow_overlap", "dry_run"}
	return []route{
		{method: http.MethodPost, path: v1 + "/imports", need: access.Write, params: params, handle: i.importFile},
		{method: http.MethodGet, path: v1 + "/imports", need: access.AnyKey, params: []string{"site"}, handle: i.list},
		{method: http.MethodDelete, path: v1 + "/imports/{id}", need: access.Admin, params: []string{"site"}, handle: i.undo},
	}
}

func (i imports) importFile(w http.ResponseWriter, r *request) error {
	opts, err := i.options(r)
	if err != nil {
		return err
	}
	// A site's history may take longer to send than the server allows other bodies.
	if err := http.NewResponseController(w).SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	outcome, err := i.importer.Import(r.Context(), r.Body, opts)
	if err == nil {
		return httpx.JSON(w, http.StatusAccepted, outcome)
	}
	problem := httpx.Explain(r.Request, i.Logger, err)
	httpx.WriteProblem(w, problem.Status, struct {
		httpx.Problem
		*importer.Outcome
	}{problem, outcome})
	return nil
}

func (i imports) options(r *request) (opts importer.Options, err error) {
	opts = importer.Options{
		ID: r.query.Get("id"), Caller: r.principal.CustomerID,
		Format: r.query.Get("format"), DateOrder: r.query.Get("date_order"), Until: r.query.Get("until"),
	}
	if err := cmp.Or(httpx.Flag(r.query, "allow_overlap", &opts.AllowOverlap), httpx.Flag(r.query, "dry_run", &opts.DryRun)); err != nil {
		return opts, err
	}
	domain, zone := r.query.Get("site"), r.query.Get("timezone")
	if opts.Sites, err = i.guard.Sites(r.Context(), r.principal); err != nil {
		return opts, err
	}
	switch {
	case domain != "":
		opts.Site, err = i.guard.Site(r.Context(), r.principal, domain, access.Write)
	case len(opts.Sites) == 0:
		return opts, model.Errorf(model.Invalid, "there is no site yet: name the file's with --site")
	case len(opts.Sites) == 1:
		opts.Site = opts.Sites[0]
	}
	if model.CodeOf(err) == model.NotFound && r.principal.Require(access.Admin) == nil {
		opts.NewSite, opts.Sites = catalog.NewSite{Domain: domain, Timezone: zone}, nil
		view, err := i.Catalog.View(r.Context())
		if err != nil {
			return opts, err
		}
		if customer, found := view.CustomerNamed(catalog.DefaultCustomer); found {
			opts.Sites = view.SitesOf(customer.ID)
		}
		return opts, nil
	}
	if err == nil && zone != "" && zone != opts.Site.Current().Timezone {
		err = model.Errorf(model.Invalid, "--timezone is for a site that the import adds: change an existing site's with `byline site set`, after undoing any import whose times named no zone")
	}
	if opts.Site.ID != "" { // a line of one customer's log must not reach another's site
		opts.Sites = slices.DeleteFunc(opts.Sites, func(site model.Site) bool { return site.CustomerID != opts.Site.CustomerID })
	}
	return opts, err
}

// each visits the imports of the site that the request names, or of all that the caller sees.
func (i imports) each(r *request, visit func(model.Site, importer.Import) error) error {
	sites, err := i.guard.Sites(r.Context(), r.principal)
	if domain := r.query.Get("site"); err == nil && domain != "" {
		sites = make([]model.Site, 1)
		sites[0], err = i.guard.Site(r.Context(), r.principal, domain, access.AnyKey)
	}
	if err != nil {
		return err
	}
	for _, site := range sites {
		list, err := i.importer.List(r.Context(), site)
		for at := 0; at < len(list) && err == nil; at++ {
			err = visit(site, list[at])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (i imports) list(w http.ResponseWriter, r *request) error {
	list := List[importer.Import]{Rows: []importer.Import{}}
	err := i.each(r, func(_ model.Site, imported importer.Import) error {
		list.Rows = append(list.Rows, imported)
		return nil
	})
	if err != nil {
		return err
	}
	return httpx.JSON(w, http.StatusOK, list)
}

func (i imports) undo(w http.ResponseWriter, r *request) error {
	var undone List[importer.Import]
	id := httpx.PathParam(r.Request, "id")
	err := i.each(r, func(site model.Site, imported importer.Import) error {
		if imported.ID != id {
			return nil
		}
		undone.Rows = append(undone.Rows, imported)
		return i.importer.Undo(r.Context(), site, imported)
	})
	if err != nil {
		return err
	}
	if len(undone.Rows) == 0 {
		return model.Errorf(model.NotFound, "there is no import %q: see `byline import --list`", id)
	}
	return httpx.JSON(w, http.StatusAccepted, undone)
}
