// Package web is the dashboard. Go renders every page, and a page's whole state is in its URL.
// static/dashboard.js adds tooltips and live updates.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/klauspost/compress/gzhttp"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/accounts"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/newsroom"
	"byline/internal/status"
)

const (
	sitePath     = "/sites/{site}"
	customerPath = "/customers/{customer}"
	signInPath   = "/sign-in"

	maxFormBytes = 16 << 10

	// Nothing but our own files, and no way for a script to turn text into markup.
	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// Deps is what the dashboard works with.
type Deps struct {
	Catalog  *catalog.Catalog
	Accounts *accounts.Accounts
	Desk     newsroom.Desk
	Status   status.Reader
	Logger   *slog.Logger
	Clock    model.Clock
	// Address returns the client's address, by which sign-ins are throttled.
	Address func(*http.Request) netip.Addr
	SSO     SingleSignOn
}

type dashboard struct {
	Deps
	guard   *access.Guard
	origins *http.CrossOriginProtection
}

// route is one page or form. One below sitePath or customerPath is given its scope, if the user may see that.
type route struct {
	method, path string
	need         accounts.Role // empty needs no sign-in
	// handle returns an error only if it has written nothing.
	handle func(*visit) error
}

func (d *dashboard) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []route{
		{get, signInPath, "", signInForm},
		{post, signInPath, "", signIn},
		{get, accounts.LinkPath, "", followLink},
		{post, "/sign-out", accounts.Viewer, signOut},
		{get, "/", accounts.Viewer, home},
		{get, sitePath + "/setup", accounts.Viewer, setup},
		{get, "/settings/account", accounts.Viewer, accountPage},
		{post, "/settings/account", accounts.Viewer, form(changePassword, accountPage)},
		{get, "/settings", accounts.Viewer, sitesPage},
		{get, "/settings/sites", accounts.Viewer, sitesPage},
		{post, "/settings/sites", accounts.Admin, form(addSite, sitesPage)},
		{post, "/settings/sites/remove", accounts.Admin, form(removeSite, sitesPage)},
		{get, "/settings/status", accounts.Admin, statusPage},
		{get, "/settings/keys", accounts.Manager, keysPage},
		{post, "/settings/keys", accounts.Manager, form(addKey, keysPage)},
		{post, "/settings/keys/revoke", accounts.Manager, form(revokeKey, keysPage)},
		{get, "/settings/users", accounts.Manager, usersPage},
		{post, "/settings/users", accounts.Manager, form(addUser, usersPage)},
		{post, "/settings/users/change", accounts.Manager, form(changeUser, usersPage)},
	}
	for _, scope := range []string{sitePath, customerPath} {
		routes = append(routes,
			route{get, scope, accounts.Viewer, report("now", now, windowParam)},
			route{get, scope + "/wall", accounts.Viewer, report("wall", now, windowParam)},
			route{get, scope + "/history", accounts.Viewer, report("history", history, "interval", "format")},
			route{get, scope + "/top/{thing}", accounts.Viewer, report("history", top, skipParam, "format")},
			route{get, scope + "/details/{thing}", accounts.Viewer, report("history", details, "key", "interval", "format")},
			route{get, scope + "/search", accounts.Viewer, report("search", search, "q", skipParam, "format")},
		)
	}
	return routes
}

// Mount adds the dashboard to a router.
func Mount(router chi.Router, deps Deps) {
	d := &dashboard{Deps: deps, guard: access.NewGuard(deps.Catalog, ""), origins: http.NewCrossOriginProtection()}
	for _, route := range d.routes() {
		router.Method(route.method, route.path, gzhttp.GzipHandler(d.serve(route)))
	}
	router.Method(http.MethodGet, staticPath+"*", gzhttp.GzipHandler(http.HandlerFunc(serveStatic)))
}

func (d *dashboard) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		v := &visit{dashboard: d, w: w, r: r, ctx: ctx, Now: d.Clock()}
		err := v.admit(route)
		if err == nil {
			err = route.handle(v)
		}
		switch {
		case model.CodeOf(err) == model.Unauthorized:
			v.askToSignIn()
		case err != nil:
			v.fail(err)
		}
	}
}

// admit finds who is asking and about what, and refuses what they may not do.
func (v *visit) admit(route route) (err error) {
	if v.Params, err = httpx.Query(v.r); err != nil {
		return err
	}
	if route.method == http.MethodPost {
		if err := v.readForm(route); err != nil {
			return err
		}
	}
	if route.need == "" {
		return nil
	}
	if v.User, err = v.identify(); err != nil {
		return err
	}
	if v.view, err = v.Catalog.View(v.ctx); err != nil {
		return err
	}
	switch {
	case !v.User.Is(route.need):
		return model.Errorf(model.Forbidden, "this needs the role %s, and yours is %s", route.need, v.User.Role)
	case strings.HasPrefix(route.path, sitePath):
		return v.enterSite(httpx.PathParam(v.r, "site"))
	case strings.HasPrefix(route.path, customerPath):
		return v.enterCustomer(httpx.PathParam(v.r, "customer"))
	}
	return nil
}

// readForm refuses a form that another site made the browser send. Browsers say where a form comes from;
// a request that does not say may only sign in.
func (v *visit) readForm(route route) error {
	unsaid := v.r.Header.Get("Origin") == "" && v.r.Header.Get("Sec-Fetch-Site") == ""
	if v.origins.Check(v.r) != nil || unsaid && route.need != "" {
		return model.Errorf(model.Forbidden, "this form did not come from the dashboard; behind a proxy, check that it passes the Host header on")
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if err := v.r.ParseForm(); err != nil {
		return model.Errorf(model.Invalid, "the form cannot be read: %w", err)
	}
	return nil
}
