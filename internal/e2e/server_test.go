package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/naive"
)

// server is the product in this process, on a clock that the test sets.
type server struct {
	*apptest.Server
	t *testing.T
}

func startServer(t *testing.T, now time.Time, options ...apptest.Option) *server {
	return &server{apptest.StartAt(t, now, options...), t}
}

func shards(count int) apptest.Option {
	return apptest.With(func(config *app.Config) { config.Shards = count })
}

func (s *server) client() naive.Client { return naive.Client{URL: s.URL, Token: s.AdminToken} }

// addSite also fixes the customer's salt, so that a seed decides the engine's estimates too.
func (s *server) addSite(domain, zone, customer string) *naive.Site {
	site := must(s.client().AddSite(s.t.Context(), domain, zone, customer))(s.t)
	check(s.t, s.Catalog.Update(s.t.Context(), func(draft *catalog.View) error {
		stored, _ := draft.SiteNamed(domain)
		owner, _ := catalog.Customers.Get(draft, stored.CustomerID)
		salt := sha256.Sum256([]byte(owner.Name))
		owner.VisitorSalt = salt[:len(owner.VisitorSalt)]
		return catalog.Customers.Put(draft, owner.ID, owner)
	}))
	return site
}

func (s *server) sync(site *naive.Site) {
	s.t.Helper()
	check(s.t, s.client().Sync(s.t.Context(), site))
}

func (s *server) agrees(q naive.Question) naive.Answer {
	s.t.Helper()
	return must(s.client().Check(s.t.Context(), s.Now(), q))(s.t)
}

// searchDays aggregates one projection's daily documents, behind Byline's back.
func (s *server) searchDays(projection layout.Projection, aggregations string, answer any) {
	s.t.Helper()
	body := engine.Object{"size": 0, "query": engine.Object{"term": engine.Object{"kind": projection.Kind}}, "aggs": json.RawMessage(aggregations)}
	check(s.t, s.Indices.Do(s.t.Context(), http.MethodPost, fmt.Sprintf("/%sv1_shared-1day-*/_search", s.Prefix), body, answer))
}
