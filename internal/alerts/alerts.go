// Package alerts calls a webhook when something spikes against its own normal,
// or when a new article matches a saved search.
package alerts

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/rules"
	"byline/internal/store"
)

const (
	maxAlertsPerSite = 100
	maxSearchBytes   = 500
	maxWebhookBytes  = 2048
	defaultFactor    = 3
	defaultMinViews  = 100
	secretPrefix     = "whsec_"
)

// Rule says when to call, and whom. It has either Spike or Search.
type Rule struct {
	Webhook string `json:"webhook"`

	Spike model.Thing `json:"spike,omitempty"`
	// Key narrows Spike to one page, author or section.
	Key      string  `json:"key,omitempty"`
	Factor   float64 `json:"factor,omitempty"`
	MinViews int64   `json:"min_views,omitempty"`

	Search string `json:"search,omitempty"`
}

// Alert is a rule as the catalog keeps it.
type Alert struct {
	ID     string `json:"id"`
	SiteID string `json:"site_id"`
	Rule
	Secret  string    `json:"secret"`
	Created time.Time `json:"created"`
}

const table catalog.Table[Alert] = "alert"

// Ranker ranks things. *query.Service does.
type Ranker interface {
	Top(ctx context.Context, q query.Question, thing model.Thing) (*query.Ranking, error)
}

// Service manages alerts and evaluates them. All its fields are required.
type Service struct {
	Catalog *catalog.Catalog
	Store   store.Store
	Indices *engine.Indices
	Reports Ranker
	// Client must refuse private addresses and follow no redirect, as safehttp's does.
	Client *http.Client
	Clock  model.Clock
	Logger *slog.Logger
}

func invalid(format string, args ...any) error { return model.Errorf(model.Invalid, format, args...) }

// settle checks a rule, and fills in its defaults.
func (r *Rule) settle(site model.Site) (err error) {
	webhook, err := url.Parse(r.Webhook)
	r.Search = strings.TrimSpace(r.Search)
	switch {
	case err != nil || webhook.Hostname() == "" || webhook.Scheme != "http" && webhook.Scheme != "https" || len(r.Webhook) > maxWebhookBytes:
		return invalid("webhook must be an http or https URL of up to %d bytes", maxWebhookBytes)
	case (r.Spike == "") == (r.Search == ""):
		return invalid("an alert needs either spike or search")
	case len(r.Search) > maxSearchBytes:
		return invalid("search has %d bytes, and the limit is %d", len(r.Search), maxSearchBytes)
	case r.Search != "" && (r.Key != "" || r.Factor != 0 || r.MinViews != 0):
		return invalid("key, factor and min_views belong to a spike, not to a search")
	case r.Search != "":
		return nil
	case !slices.Contains([]model.Thing{model.Page, model.Author, model.Section}, r.Spike):
		return invalid("spike %q is not one of page, author, section", r.Spike)
	}
	r.Factor, r.MinViews = cmp.Or(r.Factor, defaultFactor), cmp.Or(r.MinViews, defaultMinViews)
	if r.Factor <= 1 || r.MinViews < 1 {
		return invalid("factor must be above 1, and min_views at least 1")
	}
	if r.Key != "" {
		r.Key, err = rules.Of(site.Current()).Key(r.Spike, r.Key)
	}
	return err
}

// Add saves a rule. A search then reports only articles that the site does not have yet.
func (s *Service) Add(ctx context.Context, site model.Site, rule Rule) (Alert, error) {
	if err := rule.settle(site); err != nil {
		return Alert{}, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	alert := Alert{model.NewID(), site.ID, rule, secretPrefix + base64.StdEncoding.EncodeToString(secret), s.Clock().UTC()}
	if rule.Search != "" {
		if err := s.beginSearch(ctx, site, alert); err != nil {
			return Alert{}, err
		}
	}
	return alert, s.Catalog.Update(ctx, func(draft *catalog.View) error {
		if len(of(draft, site.ID)) >= maxAlertsPerSite {
			return invalid("a site may have %d alerts: remove one first", maxAlertsPerSite)
		}
		return table.Put(draft, alert.ID, alert)
	})
}

func of(view *catalog.View, siteID string) []Alert {
	return slices.DeleteFunc(table.List(view), func(alert Alert) bool { return alert.SiteID != siteID })
}

// List returns a site's alerts, oldest first.
func (s *Service) List(ctx context.Context, site model.Site) ([]Alert, error) {
	view, err := s.Catalog.Latest(ctx)
	if err != nil {
		return nil, err
	}
	alerts := of(view, site.ID)
	slices.SortStableFunc(alerts, func(a, b Alert) int { return a.Created.Compare(b.Created) })
	return alerts, nil
}

// Find returns one of a site's alerts.
func (s *Service) Find(ctx context.Context, site model.Site, id string) (Alert, error) {
	alert, found, err := catalog.Find(ctx, s.Catalog, func(view *catalog.View) (Alert, bool) { return table.Get(view, id) })
	if err == nil && (!found || alert.SiteID != site.ID) {
		err = model.Errorf(model.NotFound, "%s has no alert %q: see `byline alert list`", site.Domain, id)
	}
	return alert, err
}

// Remove deletes an alert, and the messages that it has not delivered.
func (s *Service) Remove(ctx context.Context, alert Alert) error {
	err := s.Catalog.Update(ctx, func(draft *catalog.View) error {
		table.Delete(draft, alert.ID)
		return nil
	})
	if err == nil {
		err = s.change(ctx, alert, func(st *state) { *st = state{} })
	}
	if err == nil && alert.Search != "" {
		// A leftover matches no alert, and goes at the site's next evaluation.
		_ = s.forgetSearch(ctx, alert.ID)
	}
	return err
}

// Run evaluates the alerts of the sites that this worker owns, every so often until ctx ends.
func (s *Service) Run(ctx context.Context, every time.Duration, owns func(siteID string) bool) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := s.Evaluate(ctx, owns); err != nil && ctx.Err() == nil {
			s.Logger.Warn("some alerts could not be evaluated", "error", err)
		}
	}
}

// Evaluate looks once at the alerts of the owned sites, and delivers what is due.
func (s *Service) Evaluate(ctx context.Context, owns func(siteID string) bool) error {
	view, err := s.Catalog.View(ctx)
	if err != nil {
		return err
	}
	owned := map[string][]Alert{}
	var failures []error
	for _, alert := range table.List(view) {
		if site, found := catalog.Sites.Get(view, alert.SiteID); !found || site.Removed {
			failures = append(failures, s.Remove(ctx, alert))
		} else if owns(site.ID) {
			owned[site.ID] = append(owned[site.ID], alert)
		}
	}
	var all []Alert
	for siteID, alerts := range owned {
		site, _ := catalog.Sites.Get(view, siteID)
		failures, all = append(failures, s.evaluateSite(ctx, site, alerts)), append(all, alerts...)
	}
	return errors.Join(append(failures, s.deliverAll(ctx, all))...)
}

func (s *Service) evaluateSite(ctx context.Context, site model.Site, alerts []Alert) error {
	var (
		searches []Alert
		failures []error
	)
	for _, alert := range alerts {
		if alert.Search != "" {
			searches = append(searches, alert)
		} else {
			failures = append(failures, s.evaluateSpike(ctx, site, alert))
		}
	}
	if len(searches) > 0 {
		failures = append(failures, s.evaluateSearches(ctx, site, searches))
	}
	return errors.Join(failures...)
}
