package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"byline/api"
	"byline/internal/access"
	"byline/internal/catalog"
)

var otherPathParam = regexp.MustCompile(`\{\w+\}`)

// requestFor aims a route at a site and a customer.
func requestFor(route api.Route, site, customer string) string {
	path := strings.NewReplacer("{site}", site, "{customer}", customer, "{thing}", "page").Replace(route.Path)
	return route.Method + " " + otherPathParam.ReplaceAllString(path, "none")
}

// testAccess walks the table, so it covers every route that is added.
func testAccess(t *testing.T, p *product) {
	const site, customer = "guarded.example", "guarded"
	p.addSite(t, site, customer)
	p.addSite(t, "sister.example", customer)
	p.addSite(t, "rival.example", "rival")
	type keys struct{ own, site, sister, rival, revoked string }
	scopes := map[access.Rights]keys{}
	for rights, scope := range map[access.Rights]catalog.Scope{access.Read: catalog.Read, access.Write: catalog.Write} {
		revoked := p.key(t, api.Grant{Scope: scope, Customer: customer})
		p.call(t, revoked.Secret, "GET /api/v1/sites", "").is(t, 200, site)
		p.do(t, "DELETE /keys/"+revoked.ID, "").is(t, 204)
		scopes[rights] = keys{
			own:     p.key(t, api.Grant{Scope: scope, Customer: customer}).Secret,
			site:    p.key(t, api.Grant{Scope: scope, Site: site}).Secret,
			sister:  p.key(t, api.Grant{Scope: scope, Site: "sister.example"}).Secret,
			rival:   p.key(t, api.Grant{Scope: scope, Customer: "rival"}).Secret,
			revoked: revoked.Secret,
		}
	}

	for _, route := range api.Routes() {
		request := requestFor(route, site, customer)
		t.Run(request, func(t *testing.T) {
			t.Parallel() // each unknown key or site waits for a fresh catalog
			if route.Open {
				if route.Path != "/healthz" && route.Path != "/readyz" {
					t.Error("only the health checks may be open")
				}
				return
			}
			if got := p.call(t, "", request, "").is(t, 401); got.header.Get("WWW-Authenticate") != "Bearer" {
				t.Error("a 401 must name the scheme")
			}
			ofSite, ofCustomer := strings.Contains(route.Path, "{site}"), strings.Contains(route.Path, "{customer}")
			for rights, key := range scopes {
				p.call(t, key.revoked, request, "").is(t, 401)
				switch {
				case ofSite || ofCustomer:
					hidden := p.call(t, key.rival, request, "").is(t, 404)
					absent := p.call(t, key.rival, requestFor(route, "absent.example", "absent"), "")
					if strings.ReplaceAll(hidden.body, "guarded", "absent") != absent.body {
						t.Errorf("another customer can tell what exists: %s against %s", hidden.body, absent.body)
					}
					p.call(t, key.sister, request, "").is(t, 404)
				case route.Need&rights == 0:
					p.call(t, key.rival, request, "").is(t, 403)
				default:
					if got := p.call(t, key.rival, request, ""); strings.Contains(got.body, customer) {
						t.Errorf("another customer is told %s", got.body)
					}
				}
				own := key.own
				if ofSite {
					own = key.site
				}
				got := p.call(t, own, request, "")
				if route.Need&rights == 0 {
					got.is(t, 403)
				} else if got.status == 401 || got.status == 403 || got.status == 500 {
					t.Errorf("the right key gets %d: %s", got.status, got.body)
				}
			}
			if route.Method == http.MethodGet {
				if got := p.call(t, p.admin, request, ""); got.status == 401 || got.status == 403 || got.status == 500 {
					t.Errorf("the admin token gets %d: %s", got.status, got.body)
				}
				p.call(t, p.admin, request+"?colour=red", "").is(t, 400, "colour")
			}
		})
	}
}

// testImportIsolation covers the routes that take their sites from the query and the body.
func testImportIsolation(t *testing.T, p *product) {
	p.addSite(t, "mine.example", "mine")
	p.addSite(t, "theirs.example", "theirs")
	key := p.key(t, api.Grant{Scope: catalog.Write, Customer: "mine"}).Secret
	const theirs = `{"ts":"2025-03-03T10:00:00Z","site":"theirs.example","url":"https://theirs.example/a"}`

	p.call(t, key, "POST /api/v1/imports?site=theirs.example", theirs).is(t, 404)
	p.call(t, key, "POST /api/v1/imports?site=unheard-of.example", theirs).is(t, 404)
	p.call(t, key, "GET /api/v1/imports?site=theirs.example", "").is(t, 404)
	p.call(t, key, "POST /api/v1/imports", theirs).is(t, 202, `"imported":0`, `"other site theirs.example":1`)
	p.do(t, "POST /imports?site=mine.example", theirs).is(t, 202, `"imported":0`)
	p.addSite(t, "blog.mine.example", "theirs")
	p.call(t, key, "POST /api/v1/imports", strings.ReplaceAll(theirs, "theirs.", "blog.mine.")).is(t, 202, `"other site blog.mine.example":1`)
	p.do(t, "GET /sites/theirs.example/span", "").is(t, 200, "{}")

	p.do(t, "POST /imports?id=secret-file", theirs).is(t, 202, `"sites":{"theirs.example":1}`)
	p.do(t, "GET /imports?site=theirs.example", "").is(t, 200, "secret-file")
	p.call(t, key, "GET /api/v1/imports", "").is(t, 200, `"rows":[]`)
}
