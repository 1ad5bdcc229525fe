// Package apptest runs the whole product inside a test, on the real engine.
package apptest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/model"
	"byline/internal/testenv"
)

// Option changes the configuration before the first start.
type Option func(testing.TB, *app.Config)

// With is an option that only sets flags.
func With(change func(*app.Config)) Option {
	return func(_ testing.TB, config *app.Config) { change(config) }
}

// Server is a node with a data directory and an index prefix of its own.
type Server struct {
	*app.App
	t      testing.TB
	frozen atomic.Pointer[time.Time]
}

// Start starts a node on the real clock. It is stopped, and its indices are deleted, when the test ends.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	return StartAt(t, time.Time{}, options...)
}

// StartAt is Start with a clock that stands still until it is set. Never set it back.
func StartAt(t testing.TB, now time.Time, options ...Option) *Server {
	t.Helper()
	s := &Server{t: t}
	s.SetTime(now)
	config := app.Defaults()
	config.Data, config.Listen, config.Prefix, config.Search = t.TempDir(), "127.0.0.1:0", "test"+model.NewID()+"_", testenv.Search(t)
	config.Clock, config.Logger = s.Now, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	// What works on its own schedule, or calls out, runs only in the tests that ask for it.
	config.Crawl, config.TierEvery = false, 0
	t.Cleanup(func() { DeleteIndices(t, config.Prefix) })
	for _, option := range options {
		option(t, &config)
	}
	s.start(config)
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) start(config app.Config) {
	s.t.Helper()
	node, err := app.Start(s.t.Context(), config)
	s.Must(err)
	s.App = node
}

// Stop shuts the node down. It may be called again.
func (s *Server) Stop() {
	if err := s.Close(); err != nil {
		s.t.Error(err)
	}
}

// Restart stops the node, and starts it on the same data, indices and address.
func (s *Server) Restart(options ...Option) {
	s.t.Helper()
	s.Stop()
	config := s.Config
	config.Listen = strings.TrimPrefix(s.URL, "http://")
	for _, option := range options {
		option(s.t, &config)
	}
	http.DefaultClient.CloseIdleConnections()
	s.start(config)
}

// DeleteIndices deletes the indices whose names begin with a prefix.
func DeleteIndices(t testing.TB, prefix string) {
	t.Helper()
	client, err := engine.New(engine.Config{URLs: testenv.Search(t)})
	if err != nil || prefix == "" {
		t.Fatalf("cannot delete the indices under %q: %v", prefix, err)
	}
	defer client.Close()
	var indices []struct{ Index string }
	err = client.Do(context.Background(), http.MethodGet, "/_cat/indices/"+prefix+"*?format=json&h=index", nil, &indices)
	const perRequest = 40
	for len(indices) > 0 && err == nil {
		var names []string
		for ; len(indices) > 0 && len(names) < perRequest; indices = indices[1:] {
			names = append(names, indices[0].Index)
		}
		err = client.Do(context.Background(), http.MethodDelete, "/"+strings.Join(names, ",")+"?ignore_unavailable=true", nil, nil)
	}
	if err != nil {
		t.Errorf("delete the test's indices: %v", err)
	}
}

// Now returns the time on the node's clock.
func (s *Server) Now() time.Time {
	if now := s.frozen.Load(); !now.IsZero() {
		return *now
	}
	return time.Now()
}

// SetTime stops the clock at a time. Sealing follows; Sync waits for it.
func (s *Server) SetTime(now time.Time) { s.frozen.Store(&now) }

// Must fails the test on an error.
func (s *Server) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// AddSite adds a site.
func (s *Server) AddSite(wanted catalog.NewSite) model.Site {
	s.t.Helper()
	site, err := s.Catalog.AddSite(s.t.Context(), wanted)
	s.Must(err)
	return site
}

// Call sends a request with the admin token, wants a 2xx, and decodes the answer into result unless that is nil.
// A string body is sent as it is, and any other but nil as JSON.
func (s *Server) Call(method, path string, body, result any) {
	s.t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		s.Must(err)
		text = string(encoded)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(text))
	s.Must(err)
	request.Header.Set("Authorization", "Bearer "+s.AdminToken)
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.Must(err)
	if response.StatusCode/100 != 2 {
		s.t.Fatalf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(answer))
	}
	if result != nil {
		s.Must(json.Unmarshal(answer, result))
	}
}

// Send posts events, each a line of JSON, and wants none rejected.
func (s *Server) Send(site model.Site, lines ...string) {
	s.t.Helper()
	var receipt struct{ Rejected []any }
	if s.Call(http.MethodPost, "/api/v1/sites/"+site.Domain+"/events", strings.Join(lines, "\n"), &receipt); len(receipt.Rejected) > 0 {
		s.t.Fatalf("events were rejected: %v", receipt.Rejected)
	}
}

// Sync waits until the site's reports reflect all that was sent, and the clock.
func (s *Server) Sync(site model.Site) {
	s.t.Helper()
	s.Call(http.MethodPost, "/api/v1/sites/"+site.Domain+"/sync", nil, nil)
}
