package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"byline/internal/access"
	"byline/internal/accounts"
	"byline/internal/catalog"
	"byline/internal/model"
)

// scopeCookie remembers the scope that the user last looked at, for "/".
const scopeCookie = "byline-scope"

// scope is what reports cover: a site, or all of a customer's.
type scope struct {
	Name, Path string
	// All is true for a customer.
	All   bool
	sites []model.Site
}

func siteScope(site model.Site) scope {
	return scope{Name: site.Domain, Path: "/sites/" + url.PathEscape(site.Domain), sites: []model.Site{site}}
}

func customerScope(customer model.Customer, sites []model.Site) scope {
	name := "All sites of " + customer.Name
	if customer.Name == catalog.DefaultCustomer {
		name = "All sites"
	}
	return scope{Name: name, Path: "/customers/" + url.PathEscape(customer.Name), All: true, sites: sites}
}

func (v *visit) enterSite(domain string) error {
	site, err := v.guard.Site(v.ctx, v.User.Principal(), domain, access.Read)
	if err != nil {
		return notFound(err, "site")
	}
	v.enterScope(siteScope(site))
	return nil
}

func (v *visit) enterCustomer(name string) error {
	customer, err := v.guard.Customer(v.ctx, v.User.Principal(), name, access.Read)
	if err != nil {
		return notFound(err, "customer")
	}
	sites := v.view.SitesOf(customer.ID)
	if len(sites) == 0 {
		return model.Errorf(model.NotFound, "this customer has no sites")
	}
	v.enterScope(customerScope(customer, sites))
	return nil
}

// notFound rewords the API's advice, which is for the command line.
func notFound(err error, what string) error {
	if model.CodeOf(err) == model.NotFound {
		return model.Errorf(model.NotFound, "there is no such %s, or it is not one of yours", what)
	}
	return err
}

func (v *visit) enterScope(s scope) {
	v.Scope, v.Now = &s, v.Desk.Now(s.sites)
	if v.lastScope() != s.Path {
		http.SetCookie(v.w, &http.Cookie{
			Name: scopeCookie, Value: s.Path, Path: "/", MaxAge: int(accounts.SessionLife.Seconds()),
			HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode,
		})
	}
}

func (v *visit) lastScope() string {
	if cookie, err := v.r.Cookie(scopeCookie); err == nil {
		return cookie.Value
	}
	return ""
}

// Customers lists, by name, those that the user sees.
func (v *visit) Customers() []model.Customer {
	if v.view == nil {
		return nil
	}
	customers := slices.DeleteFunc(catalog.Customers.List(v.view), func(customer model.Customer) bool {
		return !v.User.Principal().Sees(model.Site{CustomerID: customer.ID})
	})
	slices.SortFunc(customers, func(a, b model.Customer) int { return cmp.Compare(a.Name, b.Name) })
	return customers
}

// Scopes lists all that the user may choose from.
func (v *visit) Scopes() (scopes []scope) {
	if v.view == nil {
		return nil
	}
	owned := map[string][]model.Site{}
	for _, site := range v.view.SitesOf(v.User.CustomerID) {
		owned[site.CustomerID] = append(owned[site.CustomerID], site)
	}
	for _, customer := range v.Customers() {
		if sites := owned[customer.ID]; len(sites) > 1 {
			scopes = append(scopes, customerScope(customer, sites))
		}
		for _, site := range owned[customer.ID] {
			scopes = append(scopes, siteScope(site))
		}
	}
	return scopes
}

// Home returns the page's scope, or else the one that the user last looked at, or else their first site.
func (v *visit) Home() *scope {
	if v.Scope != nil {
		return v.Scope
	}
	scopes := v.Scopes()
	at := slices.IndexFunc(scopes, func(s scope) bool { return s.Path == v.lastScope() })
	if at < 0 {
		at = slices.IndexFunc(scopes, func(s scope) bool { return !s.All })
	}
	if at < 0 {
		return nil
	}
	return &scopes[at]
}

func home(v *visit) error {
	if s := v.Home(); s != nil {
		return v.redirect(s.Path)
	}
	return sitesPage(v)
}
