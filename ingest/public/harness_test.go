package public

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/go-chi/chi/v5"

	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
	"byline/internal/wire"
)

const (
	chrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
	safari = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.4 Safari/605.1.15"
)

var noon = time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)

type object = map[string]any

// recorder is a log that shows what was appended. The tests with reports are in web/tracker.
type recorder struct {
	eventlog.Log
	box  vault.Box
	fail error

	lock     sync.Mutex
	appended model.Delivery
}

func (r *recorder) Append(_ context.Context, _ eventlog.Lane, _ string, record []byte) error {
	plain, err := r.box.Open(record)
	if r.fail != nil || err != nil {
		return r.fail
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	reader := wire.NewReader(string(plain))
	reader.Delivery(&r.appended)
	return reader.Err()
}

// rig is the collectors, with the sites example.com (in Kolkata) and other.example.
type rig struct {
	testing.TB
	*Collectors
	router *chi.Mux
	log    *recorder
	logged bytes.Buffer
	site   model.Site
	now    time.Time
}

func newRig(t testing.TB, config Config) *rig {
	r := &rig{TB: t, log: &recorder{}, now: noon}
	r.start(config, r.log)
	return r
}

func (r *rig) start(config Config, log eventlog.Log) {
	clock := func() time.Time { return r.now }
	store, err := pebblestore.Open("store", pebblestore.Options{FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)})
	check(r, err)
	r.Cleanup(func() { store.Close() })
	keys, err := vault.New("")
	check(r, err)
	sites := catalog.New(store, keys, clock)
	r.site, err = sites.AddSite(r.Context(), catalog.NewSite{Domain: "example.com", Timezone: "Asia/Kolkata", OtherDomains: []string{"bücher.example"}})
	check(r, err)
	_, err = sites.AddSite(r.Context(), catalog.NewSite{Domain: "other.example"})
	check(r, err)
	_, r.log.box, err = sites.Owner(r.Context(), r.site)
	check(r, err)
	r.Collectors, err = New(config, Deps{
		Collector: ingest.NewCollector(log, sites, clock), Catalog: sites, Meter: metrics.New(), Logger: slog.New(slog.NewTextHandler(&r.logged, nil)),
	})
	check(r, err)
	r.router = chi.NewRouter()
	r.Mount(r.router)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reply is an answer, and what the request put in the log.
type reply struct {
	*httptest.ResponseRecorder
	model.Delivery
}

// do makes a request without a socket. Headers come in pairs; "Peer" stands for the connection's address.
func (r *rig) do(method, target, body string, headers ...string) reply {
	request := httptest.NewRequest(method, "/", strings.NewReader(body))
	request.URL.Path, request.URL.RawQuery, _ = strings.Cut(target, "?")
	request.Header.Set("User-Agent", chrome)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Peer" {
			request.RemoteAddr = headers[i+1]
		}
	}
	r.log.appended = model.Delivery{}
	response := httptest.NewRecorder()
	r.router.ServeHTTP(response, request)
	return reply{response, r.log.appended}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // the tests' values all encode
	return string(encoded)
}

// track sends the tracker's page view of /a, with some fields replaced.
func (r *rig) track(fields object, headers ...string) reply {
	event := object{"site": "example.com", "id": "e1", "url": "https://example.com/a", "ts": r.now.UnixMilli(), "sent": r.now.UnixMilli(), "visitor": "v1"}
	maps.Copy(event, fields)
	return r.do(http.MethodPost, "/collect", encode(event), headers...)
}

// one returns the only event of a request that succeeded.
func (r *rig) one(got reply) model.Event {
	r.Helper()
	if got.Code/100 != 2 || len(got.Events) != 1 {
		r.Fatalf("got %d %s and %d events, want one", got.Code, got.Body, len(got.Events))
	}
	return got.Events[0]
}

// counted checks a line of /metrics.
func (r *rig) counted(outcome, count string) {
	r.Helper()
	response := httptest.NewRecorder()
	r.Meter.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if line := `byline_public_events_total{collector="tracker",outcome="` + outcome + `"} ` + count + "\n"; !strings.Contains(response.Body.String(), line) {
		r.Errorf("the metrics lack %s", line)
	}
}
