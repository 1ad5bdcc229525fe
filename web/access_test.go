package web_test

import (
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"byline/internal/model"
)

// Linux gives all of 127.0.0.0/8 to loopback, so a client can come from a second address.
const ssoProxy = "127.0.0.2"

var dashboardRoute = regexp.MustCompile(`^/($|sites/|customers/|settings/|sign-out)`)

// routes lists the router's routes that need a sign-in, for a site and its customer, and for each thing.
func (n *newsroom) routes(t *testing.T, method, site, customer string) (paths []string) {
	n.Must(chi.Walk(n.Router, func(its, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if its != method || !dashboardRoute.MatchString(route) {
			return nil
		}
		route = strings.NewReplacer("{site}", site, "{customer}", customer).Replace(route)
		if strings.HasSuffix(route, "/search") {
			route += "?q=flood"
		}
		if !strings.Contains(route, "{thing}") {
			paths = append(paths, route)
			return nil
		}
		for thing, key := range map[model.Thing]string{model.Page: "https://" + site + "/flood", model.Section: "News", model.Channel: "direct"} {
			path := strings.Replace(route, "{thing}", string(thing), 1)
			if strings.Contains(route, "/details/") {
				path += "?key=" + url.QueryEscape(key)
			}
			paths = append(paths, path)
		}
		return nil
	}))
	if len(paths) < 8 {
		t.Fatalf("found only the routes %v", paths)
	}
	return paths
}

func asCSV(path string) string {
	if strings.Contains(path, "?") {
		return path + "&format=csv"
	}
	return path + "?format=csv"
}

func (n *newsroom) testIsolation(t *testing.T) {
	manager, stranger := n.signedIn(t, "manager", password), n.stranger(t)
	leaks := func(r reply) bool { return strings.Contains(strings.ToLower(r.body), southern) }
	if operator := n.signedIn(t, "", n.AdminToken); !leaks(operator.get(north)) || !leaks(operator.get("/settings/keys")) {
		t.Fatal("the operator should see Southco, or this test proves nothing")
	}
	for _, path := range n.routes(t, http.MethodGet, "north.example", "Northco") {
		got := manager.get(path)
		if leaks(got) || leaks(manager.get(asCSV(path))) || got.status >= 400 && path != "/settings/status" || strings.Contains(got.body, "Not available") {
			t.Errorf("%s: status %d: %s", path, got.status, got.body)
		}
		if got := stranger.get(path); !strings.HasPrefix(got.header.Get("Location"), "/sign-in") {
			t.Errorf("%s gave a stranger status %d", path, got.status)
		}
	}
	absent := manager.get("/sites/absent.example")
	manager.want(absent, http.StatusNotFound)
	for _, path := range n.routes(t, http.MethodGet, "south.example", "Southco") {
		if !strings.Contains(strings.ToLower(path), southern) {
			continue
		}
		for _, got := range []reply{manager.get(path), manager.get(asCSV(path))} {
			if got.status != absent.status || strings.Replace(got.body, "such customer", "such site", 1) != absent.body {
				t.Errorf("%s differs from a site that does not exist: status %d: %s", path, got.status, got.body)
			}
		}
	}
	manager.want(manager.get("/customers/Northco/history?site=south.example"), http.StatusBadRequest, "not among")
	if got := manager.get(north + "/details/page?key=https://south.example/scoop"); strings.Contains(got.body, "Southey") {
		t.Error("another customer's metadata is shown")
	}

	view, err := n.Catalog.Latest(t.Context())
	n.Must(err)
	owner, _ := view.CustomerNamed("Southco")
	manager.want(manager.post("/settings/keys/revoke", "id", view.Keys(owner.ID)[0].ID), http.StatusNotFound)
	manager.want(manager.post("/settings/keys", "for", "/sites/south.example", "scope", "read"), http.StatusNotFound)
	manager.want(manager.post("/settings/users", "name", "mole", "customer", "Southco"), http.StatusNotFound)
	for _, act := range []string{"", "reset", "sign-out", "remove"} {
		manager.want(manager.post("/settings/users/change", "user", "southerner", "do", act), http.StatusNotFound)
	}
}

func (n *newsroom) testRoles(t *testing.T) {
	viewer, manager := n.signedIn(t, "viewer", password), n.signedIn(t, "manager", password)
	for _, path := range n.routes(t, http.MethodPost, "", "") {
		if path != "/sign-out" && path != "/settings/account" {
			viewer.want(viewer.post(path), http.StatusForbidden)
		}
	}
	for _, path := range []string{"/settings/keys", "/settings/users", "/settings/status"} {
		viewer.want(viewer.get(path), http.StatusForbidden)
	}
	viewer.want(viewer.get("/api/v1/sites"), http.StatusUnauthorized)
	manager.want(manager.get("/settings/status"), http.StatusForbidden)
	manager.want(manager.post("/settings/sites", "domain", "new.example"), http.StatusForbidden)
	manager.want(manager.post("/settings/users", "name", "usurper", "role", "admin"), http.StatusForbidden)
}

func (n *newsroom) testForgedForms(t *testing.T) {
	operator := n.signedIn(t, "", n.AdminToken)
	for _, operator.header = range []http.Header{{}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"http://other.example"}}, {"Origin": {"null"}}} {
		for _, path := range n.routes(t, http.MethodPost, "", "") {
			operator.want(operator.post(path), http.StatusForbidden, "did not come from the dashboard")
		}
	}
	operator.want(operator.post("/sign-in", "password", n.AdminToken), http.StatusForbidden)
}

func (n *newsroom) testCookies(t *testing.T) {
	v := n.stranger(t)
	v.header.Set("X-Forwarded-Proto", "https")
	cookie, err := http.ParseSetCookie(v.post("/sign-in", "password", n.AdminToken).header.Get("Set-Cookie"))
	n.Must(err)
	if !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("the cookie is %s", cookie)
	}
	thief := n.stranger(t)
	thief.header.Set("Cookie", cookie.Name+"="+cookie.Value)
	thief.want(thief.get("/settings/users"), http.StatusOK)
	thief.want(thief.post("/sign-out"), http.StatusSeeOther)
	thief.want(thief.get("/settings/users"), http.StatusSeeOther)
}

func (n *newsroom) testRedirects(t *testing.T) {
	v := n.stranger(t)
	for next, want := range map[string]string{
		north + "/history?author=A%26B": north + "/history?author=A%26B",
		"https://other.example/a":       "/a",
		"//other.example":               "/",
		"///other.example":              "/",
		"/%2Fother.example":             "/",
		`/\other.example`:               "/%5Cother.example",
		"/\t/other.example":             "/",
		"javascript:alert(1)":           "/",
	} {
		if got := v.post("/sign-in?next="+url.QueryEscape(next), "password", n.AdminToken).header.Get("Location"); got != want {
			t.Errorf("%q led to %q, want %q", next, got, want)
		}
	}
}

func (n *newsroom) testSingleSignOn(t *testing.T) {
	direct, proxy := n.stranger(t), n.stranger(t)
	direct.header.Set("X-Email", "manager")
	direct.header.Set("X-Forwarded-For", ssoProxy)
	direct.want(direct.get(north), http.StatusSeeOther)

	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ssoProxy)}}
	proxy.client.Transport = &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
	proxy.header.Set("X-Email", "Manager")
	proxy.want(proxy.get("/settings/users"), http.StatusOK)
	proxy.header.Add("X-Email", "guest@north.example")
	proxy.want(proxy.get("/settings/users"), http.StatusSeeOther)
	proxy.header.Set("X-Email", "guest@north.example")
	proxy.want(proxy.get(north), http.StatusOK, "guest@north.example")
	proxy.want(proxy.get("/settings/users"), http.StatusForbidden)
	proxy.want(proxy.get("/sites/south.example"), http.StatusNotFound)
}

var shownOnce = regexp.MustCompile(`class="copyable"><code>([^<]+)`)

func (n *newsroom) testManagement(t *testing.T) {
	manager, operator := n.signedIn(t, "manager", password), n.signedIn(t, "", n.AdminToken)
	secret := func(r reply) string {
		t.Helper()
		manager.want(r, http.StatusOK, "cannot be shown again")
		return shownOnce.FindStringSubmatch(r.body)[1]
	}
	key := secret(manager.post("/settings/keys", "for", north, "scope", "read"))
	script := n.stranger(t)
	script.header.Set("Authorization", "Bearer "+key)
	script.want(script.get("/api/v1/sites/north.example/now/readers"), http.StatusOK)
	script.want(script.get("/api/v1/sites/sister.example/now/readers"), http.StatusNotFound)
	manager.want(manager.post("/settings/keys/revoke", "id", strings.Split(key, "_")[1]), http.StatusSeeOther)
	script.want(script.get("/api/v1/sites/north.example/now/readers"), http.StatusUnauthorized)

	first := secret(manager.post("/settings/users", "name", "intern"))
	intern := n.signedIn(t, "intern", first)
	intern.want(intern.post("/settings/account", "current", "not the password", "password", password), http.StatusBadRequest)
	intern.want(intern.post("/settings/account", "current", first, "password", password), http.StatusOK, "is changed")
	manager.want(manager.post("/settings/users/change", "user", "intern", "role", "manager"), http.StatusSeeOther)
	intern.want(intern.get("/settings/keys"), http.StatusOK)
	intern.want(intern.post("/settings/users/change", "user", "intern", "do", "remove"), http.StatusBadRequest)
	manager.want(manager.post("/settings/users/change", "user", "intern", "do", "remove"), http.StatusSeeOther)
	intern.want(intern.get(north), http.StatusSeeOther)

	operator.want(operator.post("/settings/sites", "domain", "brief.example", "timezone", "Mars/Olympus"), http.StatusBadRequest, "Unknown time zone", `value="brief.example"`)
	operator.want(operator.post("/settings/sites", "domain", "brief.example"), http.StatusSeeOther)
	operator.want(operator.post("/settings/sites/remove", "site", "brief.example", "confirm", "yes"), http.StatusBadRequest)
	operator.want(operator.get("/sites/brief.example"), http.StatusOK, "Get the snippet")
	operator.want(operator.post("/settings/sites/remove", "site", "brief.example", "confirm", "brief.example"), http.StatusSeeOther)
	operator.want(operator.get("/sites/brief.example"), http.StatusNotFound)
	operator.want(operator.get("/settings/status"), http.StatusOK, "Rejected events", "Indices by tier", "v1_shared")
}
