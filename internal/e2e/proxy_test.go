package e2e

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/naive"
	"byline/internal/testenv"
	"byline/internal/testenv/faults"
)

// engineProxy stands in front of the engine. It passes on the requests for which refusal gives 0, and
// answers the others with that status. The caller starts it.
func engineProxy(t *testing.T, refusal func(*http.Request) int) *httptest.Server {
	proxy := must(faults.Proxy(testenv.Search(t)[0], func(engine http.Handler, w http.ResponseWriter, r *http.Request) {
		if status := refusal(r); status != 0 {
			w.WriteHeader(status)
			return
		}
		r.Header.Del("Authorization")
		engine.ServeHTTP(w, r)
	}))(t)
	t.Cleanup(proxy.Close)
	return proxy
}

// A power cut keeps what the store and the log have synced, and some or none of the rest.
func TestPowerCuts(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		var power *atomic.Bool
		boot := func(disk vfs.FS) apptest.Option {
			on := new(atomic.Bool)
			on.Store(true)
			power = on
			// A server without power must not go on writing what its disk no longer knows.
			proxy := engineProxy(t, func(*http.Request) int {
				if on.Load() {
					return 0
				}
				return http.StatusBadGateway
			})
			proxy.Start()
			return apptest.With(func(config *app.Config) { config.FS, config.Search = disk, []string{proxy.URL} })
		}
		disk := vfs.NewCrashableMem()
		s := &server{apptest.Start(t, boot(disk)), t}
		t.Cleanup(s.Stop)
		traffic := newTraffic(t, d, s.client())
		for range 2 {
			traffic.during(func() {
				for range 4 {
					time.Sleep(time.Duration(d.IntN(1000)) * time.Millisecond)
					traffic.server.Store(nil)
					power.Store(false)
					disk = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: pick(d, 0, 0, 50), RNG: newDice(d.Uint64()).Rand})
					s.Restart(boot(disk))
					traffic.server.Store(new(s.client()))
				}
			})
		}
	})
}

func TestSearchOverTLS(t *testing.T) {
	const password, apiKey = "p@ss: wörd", "a2V5OnNlY3JldA=="
	proxy := engineProxy(t, func(r *http.Request) int {
		if user, given, _ := r.BasicAuth(); user == "byline" && given == password || r.Header.Get("Authorization") == "ApiKey "+apiKey {
			return 0
		}
		return http.StatusUnauthorized
	})
	proxy.StartTLS()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}), 0o600))
	connect := func(authority, user, password, apiKey string) apptest.Option {
		return apptest.With(func(c *app.Config) {
			c.Search, c.SearchCA, c.SearchUsername, c.SearchPassword, c.SearchAPIKey = []string{proxy.URL}, authority, user, password, apiKey
		})
	}

	s := startServer(t, time.Date(2026, 6, 10, 12, 0, 0, 0, time.UTC), connect(authority, "byline", password, ""))
	site := s.addSite("news.example", "UTC", "")
	countOneMore := func() {
		check(t, s.client().Send(t.Context(), site, naive.Event{URL: "https://news.example/a", Time: s.Now().Add(-40 * day)}))
		s.sync(site)
		s.agrees(naive.Question{Sites: []*naive.Site{site}, Report: "top", Thing: "page", From: "60d"})
	}
	countOneMore()
	s.Restart(connect(authority, "", "", apiKey))
	countOneMore()

	s.Stop()
	for cause, wrong := range map[string]apptest.Option{
		"401":         connect(authority, "byline", "wrong-secret", ""),
		"certificate": connect("", "", "", apiKey),
	} {
		config := s.Config
		wrong(t, &config)
		node, err := app.Start(t.Context(), config)
		if err == nil {
			check(t, node.Close())
		}
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "wrong-secret") {
			t.Errorf("the start should fail, naming %q and no secret: got %v", cause, err)
		}
	}
}

func TestAQuestionThatFindsNoSlotIsToldToComeBack(t *testing.T) {
	var stalling atomic.Bool
	stalled := make(chan struct{}, 1)
	proxy := engineProxy(t, func(r *http.Request) int {
		if stalling.Load() && strings.HasSuffix(r.URL.Path, "_msearch") {
			stalled <- struct{}{}
			_, _ = io.Copy(io.Discard, r.Body) // so that the server notices its client leave
			<-r.Context().Done()
		}
		return 0
	})
	proxy.Start()
	now := time.Date(2026, 6, 10, 12, 0, 0, 0, time.UTC)
	s := startServer(t, now, apptest.With(func(config *app.Config) { config.Search, config.QuerySlots = []string{proxy.URL}, 1 }))
	site := s.addSite("news.example", "UTC", "")
	check(t, s.client().Send(t.Context(), site, naive.Event{Time: now.Add(-time.Hour), URL: "https://news.example/"}))
	s.sync(site)
	ask := func(thing string) (status int, retryAfter string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/v1/sites/news.example/top/"+thing+"?explain=true", nil)
		request.Header.Set("Authorization", "Bearer "+s.AdminToken)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		return response.StatusCode, response.Header.Get("Retry-After")
	}
	stalling.Store(true)
	go ask("page") // it ends with the test
	<-stalled
	if status, retryAfter := ask("author"); status != http.StatusTooManyRequests || retryAfter == "" {
		t.Errorf("got %d, with Retry-After %q", status, retryAfter)
	}
}
