package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/model"
)

// Site is a site as clients see it.
type Site struct {
	Domain       string    `json:"domain"`
	Timezone     string    `json:"timezone"`
	Customer     string    `json:"customer"`
	OtherDomains []string  `json:"other_domains,omitempty"`
	FoldPathCase bool      `json:"fold_path_case,omitempty"`
	Created      time.Time `json:"created"`
}

// Customer is a customer as clients see it.
type Customer struct {
	Name          string    `json:"name"`
	Sites         []string  `json:"sites"`
	Isolated      bool      `json:"isolated"`
	RetentionDays int       `json:"retention_days,omitempty"`
	Created       time.Time `json:"created"`
}

// List is the answer of every route that lists records.
type List[T any] struct {
	Rows []T `json:"rows"`
}

func writeList[From, To any](w http.ResponseWriter, records []From, show func(From) To) error {
	list := List[To]{Rows: make([]To, len(records))}
	for i, record := range records {
		list.Rows[i] = show(record)
	}
	return httpx.JSON(w, http.StatusOK, list)
}

func (s *server) siteRoutes() []route {
	return []route{
		{method: http.MethodGet, path: v1 + "/sites", need: access.AnyKey, handle: s.listSites},
		{method: http.MethodPost, path: v1 + "/sites", need: access.Admin, handle: s.addSite},
		{method: http.MethodGet, path: sitePath, need: access.AnyKey, handle: s.getSite},
		{method: http.MethodDelete, path: sitePath, need: access.Admin, handle: s.removeSite},
		{method: http.MethodGet, path: v1 + "/customers", need: access.Admin, handle: s.listCustomers},
	}
}

func showSite(view *catalog.View, site model.Site) Site {
	customer, _ := catalog.Customers.Get(view, site.CustomerID)
	current := site.Current()
	return Site{
		Domain: site.Domain, Timezone: current.Timezone, Customer: customer.Name,
		OtherDomains: current.Domains[1:], FoldPathCase: current.FoldPathCase, Created: site.Created,
	}
}

func (s *server) writeSite(w http.ResponseWriter, r *request, status int, site model.Site) error {
	view, err := s.Catalog.View(r.Context())
	if err != nil {
		return err
	}
	return httpx.JSON(w, status, showSite(view, site))
}

func (s *server) listSites(w http.ResponseWriter, r *request) error {
	view, err := s.Catalog.Latest(r.Context())
	if err != nil {
		return err
	}
	sites, err := s.guard.Sites(r.Context(), r.principal)
	if err != nil {
		return err
	}
	return writeList(w, sites, func(site model.Site) Site { return showSite(view, site) })
}

func (s *server) getSite(w http.ResponseWriter, r *request) error {
	return s.writeSite(w, r, http.StatusOK, r.site)
}

func (s *server) addSite(w http.ResponseWriter, r *request) error {
	var wanted catalog.NewSite
	if err := httpx.ReadJSON(r.Request, &wanted); err != nil {
		return err
	}
	site, err := s.Catalog.AddSite(r.Context(), wanted)
	if err != nil {
		return err
	}
	return s.writeSite(w, r, http.StatusCreated, site)
}

func (s *server) removeSite(w http.ResponseWriter, r *request) error {
	return noContent(w, s.Catalog.RemoveSite(r.Context(), r.site))
}

func (s *server) listCustomers(w http.ResponseWriter, r *request) error {
	view, err := s.Catalog.Latest(r.Context())
	if err != nil {
		return err
	}
	domains := map[string][]string{}
	for _, site := range view.SitesOf("") {
		domains[site.CustomerID] = append(domains[site.CustomerID], site.Domain)
	}
	customers := catalog.Customers.List(view)
	slices.SortFunc(customers, func(a, b model.Customer) int { return cmp.Compare(a.Name, b.Name) })
	return writeList(w, customers, func(c model.Customer) Customer {
		return Customer{
			Name: c.Name, Sites: append([]string{}, domains[c.ID]...), Isolated: c.Namespace != model.SharedNamespace,
			RetentionDays: c.RetentionDays, Created: c.Created,
		}
	})
}
