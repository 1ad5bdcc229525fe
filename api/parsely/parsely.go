// Package parsely serves Parse.ly's API under /v2, as a translation to the one query layer.
package parsely

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"regexp"

	"github.com/go-chi/chi/v5"

	"byline/api/httpx"
	"byline/internal/access"
	"byline/internal/model"
	"byline/internal/query"
)

// API is what the routes work with. All of it is required.
type API struct {
	Guard   *access.Guard
	Reports *query.Service
	Logger  *slog.Logger
}

const validatePath = "/v2/validate/secret"

// routes match the decoded path, because clients leave a slash in a section's name unescaped.
var routes = []struct {
	path   *regexp.Regexp
	answer func(c *call, parts []string) (any, error)
}{
	{pattern(`/v2/analytics/post/detail`), (*call).postDetail},
	{pattern(`/v2/analytics/referrers`), (*call).allReferrers},
	{pattern(`/v2/analytics/` + rankedPath), (*call).analytics},
	{pattern(`/v2/referrers/post/detail`), (*call).postReferrers},
	{pattern(`/v2/referrers/` + typePath + `(?:/referrers)?`), (*call).referrers},
	{pattern(`/v2/referrers/` + typePath + `/` + rankedPath), (*call).referred},
	{pattern(`/v2/search`), (*call).search},
	{pattern(`/v2/related`), (*call).related},
	{pattern(validatePath), func(*call, []string) (any, error) { return object{"success": true}, nil }},
	{pattern(`/v2/shares/.*`), func(*call, []string) (any, error) { return nil, errNoShares }},
}

const (
	typePath = `(social|search|other|internal)`
	// rankedPath names a list of things, or the posts of one thing.
	rankedPath = `(?:(post|author|section|tag|campaign|segment)s|(author|section|tag)/(.+)/detail)`
)

func pattern(path string) *regexp.Regexp { return regexp.MustCompile(`^` + path + `/?$`) }

// Mount adds the API to a router.
func Mount(router chi.Router, api API) { router.Get("/v2/*", api.serve) }

func (api API) serve(w http.ResponseWriter, r *http.Request) {
	c := &call{API: api, request: r}
	status := http.StatusOK
	body, err := c.answer()
	if err != nil {
		problem := httpx.Explain(r, api.Logger, err)
		body = object{"success": false, "code": problem.Status, "message": problem.Detail}
		// Parse.ly's clients look for a refusal in the body of a 200. An outage keeps its status, so that they retry.
		switch {
		case problem.Status == http.StatusTooManyRequests || problem.Status >= http.StatusInternalServerError:
			status = problem.Status
		case problem.Status == http.StatusForbidden && r.URL.Path == validatePath:
			status = http.StatusUnauthorized
		}
	}
	text, _ := json.Marshal(body) // texts and finite numbers
	contentType := "application/json"
	if callback := c.params.Get("callback"); callbackName.MatchString(callback) {
		contentType, text = "text/javascript; charset=utf-8", []byte("/**/"+callback+"("+string(text)+");")
	}
	httpx.SetContentType(w, contentType)
	w.Header().Set("Access-Control-Allow-Origin", "*") // no cookie opens it, so any page may ask
	w.WriteHeader(status)
	_, _ = w.Write(text) // nobody is left to tell
}

var callbackName = regexp.MustCompile(`^[A-Za-z_$][\w$.]{0,127}$`)

func (c *call) answer() (_ any, err error) {
	if c.params, err = httpx.Query(c.request); err != nil {
		return nil, err
	}
	if err := c.authorize(); err != nil {
		return nil, err
	}
	for _, route := range routes {
		if parts := route.path.FindStringSubmatch(c.request.URL.Path); parts != nil {
			if err := c.readParams(); err != nil {
				return nil, err
			}
			return route.answer(c, parts[1:])
		}
	}
	return nil, model.Errorf(model.NotFound, "Byline has no such route: it serves /v2/analytics, /v2/referrers, /v2/search, /v2/related and "+validatePath)
}

// authorize refuses every bad pair alike, with the code that clients take for bad credentials.
func (c *call) authorize() error {
	ctx := c.request.Context()
	principal, err := c.Guard.Authenticate(ctx, cmp.Or(c.params.Get("secret"), httpx.Bearer(c.request)))
	if err == nil {
		c.site, err = c.Guard.Site(ctx, principal, c.params.Get("apikey"), access.Read)
	}
	switch model.CodeOf(err) {
	case model.Unauthorized, model.Forbidden, model.NotFound:
		return model.Errorf(model.Forbidden, "apikey must be a site's domain, and secret a read key for it: make one with `byline key add --scope read`")
	default:
		return err
	}
}
