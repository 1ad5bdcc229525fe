package api

import (
	"net/http"
	"slices"
	"time"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/catalog"
	"byline/internal/model"
)

// Grant says what a key is for: one scope, on a site or on all of a customer's.
type Grant struct {
	Scope    catalog.Scope `json:"scope"`
	Site     string        `json:"site,omitempty"`
	Customer string        `json:"customer,omitempty"`
}

// Key is a key as clients see it. Only the answer that makes it has the secret.
type Key struct {
	ID string `json:"id"`
	Grant
	Created time.Time `json:"created"`
	Secret  string    `json:"key,omitempty"`
}

func (s *server) keyRoutes() []route {
	return []route{
		{method: http.MethodGet, path: v1 + "/keys", need: access.Admin, params: []string{"site", "customer"}, handle: s.listKeys},
		{method: http.MethodPost, path: v1 + "/keys", need: access.Admin, handle: s.addKey},
		{method: http.MethodDelete, path: v1 + "/keys/{id}", need: access.Admin, handle: s.revokeKey},
	}
}

func showKey(view *catalog.View, key catalog.Key) Key {
	customer, _ := catalog.Customers.Get(view, key.CustomerID)
	site, _ := catalog.Sites.Get(view, key.SiteID)
	return Key{ID: key.ID, Scope: key.Scope, Site: site.Domain, Customer: customer.Name, Created: key.Created}
}

// keyOwner returns the ids of what is named. Either name may be empty.
func (s *server) keyOwner(r *request, domain, customerName string) (customerID, siteID string, err error) {
	if customerName != "" {
		customer, err := s.guard.Customer(r.Context(), r.principal, customerName, access.Admin)
		if err != nil {
			return "", "", err
		}
		customerID = customer.ID
	}
	if domain == "" {
		return customerID, "", nil
	}
	site, err := s.guard.Site(r.Context(), r.principal, domain, access.Admin)
	if err == nil && customerID != "" && customerID != site.CustomerID {
		err = model.Errorf(model.Invalid, "%s is not a site of %q: name the site or the customer, not both", site.Domain, customerName)
	}
	return site.CustomerID, site.ID, err
}

func (s *server) addKey(w http.ResponseWriter, r *request) error {
	var grant Grant
	if err := httpx.ReadJSON(r.Request, &grant); err != nil {
		return err
	}
	if grant.Site == "" && grant.Customer == "" {
		return model.Errorf(model.Invalid, "a key needs a site or a customer")
	}
	customerID, siteID, err := s.keyOwner(r, grant.Site, grant.Customer)
	if err != nil {
		return err
	}
	key, secret, err := s.Catalog.AddKey(r.Context(), grant.Scope, customerID, siteID)
	if err != nil {
		return err
	}
	view, err := s.Catalog.View(r.Context())
	if err != nil {
		return err
	}
	shown := showKey(view, key)
	shown.Secret = secret
	return httpx.JSON(w, http.StatusCreated, shown)
}

func (s *server) listKeys(w http.ResponseWriter, r *request) error {
	customerID, siteID, err := s.keyOwner(r, r.query.Get("site"), r.query.Get("customer"))
	if err != nil {
		return err
	}
	view, err := s.Catalog.Latest(r.Context())
	if err != nil {
		return err
	}
	keys := slices.DeleteFunc(view.Keys(customerID), func(key catalog.Key) bool {
		return siteID != "" && !key.Covers(model.Site{ID: siteID, CustomerID: customerID})
	})
	return writeList(w, keys, func(key catalog.Key) Key { return showKey(view, key) })
}

func (s *server) revokeKey(w http.ResponseWriter, r *request) error {
	return noContent(w, s.Catalog.RevokeKey(r.Context(), "", httpx.PathParam(r.Request, "id")))
}
