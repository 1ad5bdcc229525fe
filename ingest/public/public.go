// Package public holds the collectors that need no key: the tracker's own, and those that take
// Parse.ly's and Plausible's clients. Each translates a request to hits; one set of rules judges them all.
package public

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/oschwald/maxminddb-golang/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fastjson"

	"byline/api/httpx"
	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/metrics"
	"byline/internal/safehttp"
	"byline/web/tracker"
)

const (
	// Browsers allow a closing page 64 KB in all.
	maxEventBytes = 64 << 10
	// Each of the node's memories of recent readers, views and pages holds this many.
	remembered = 100_000
)

// Config holds the flags of the public collectors.
type Config struct {
	TrustedProxies safehttp.Networks `env:"BYLINE_TRUSTED_PROXIES" placeholder:"CIDR" help:"The proxies whose headers about readers are believed."`
	AddressHeader  string            `env:"BYLINE_ADDRESS_HEADER" placeholder:"NAME" help:"The header in which they give the reader's address. Default: X-Forwarded-For."`
	CountryHeader  string            `env:"BYLINE_COUNTRY_HEADER" placeholder:"NAME" help:"The header in which they give the reader's country, such as CF-IPCountry."`
	Geoip          string            `env:"BYLINE_GEOIP" placeholder:"FILE" help:"A MaxMind-format database of countries."`
	AddressRate    int               `env:"BYLINE_ADDRESS_RATE" placeholder:"N" help:"Events a second that one address may send to a site. Default: 1000."`
	MobileMaxAge   time.Duration     `env:"BYLINE_MOBILE_MAX_AGE" placeholder:"AGE" help:"How long an app may have kept an event offline. Default: 168h."`
	PlausibleGoals []string          `env:"BYLINE_PLAUSIBLE_GOALS" placeholder:"NAME" help:"The custom events of Plausible's clients that are conversions."`
}

// Deps is what the collectors work with.
type Deps struct {
	Collector *ingest.Collector
	Catalog   *catalog.Catalog
	Logger    *slog.Logger
	Meter     *metrics.Meter
}

// Collectors serves the tracker and the keyless routes.
type Collectors struct {
	Deps
	config    Config
	script    http.Handler
	countries *maxminddb.Reader
	limits    *limits
	census    census
	outcomes  *prometheus.CounterVec
	parsers   fastjson.ParserPool
	described *lru.Cache[uint64, struct{}]
	views     *lru.Cache[uint64, view]
}

// New returns the collectors.
func New(config Config, deps Deps) (c *Collectors, err error) {
	c = &Collectors{
		Deps: deps, config: config, limits: newLimits(config.AddressRate),
		described: newMemory[struct{}](), views: newMemory[view](),
		outcomes: promauto.With(deps.Meter.Registry).NewCounterVec(prometheus.CounterOpts{
			Name: "byline_public_events_total", Help: "Events that reached a keyless collector, by what became of them.",
		}, []string{"collector", "outcome"}),
	}
	if c.countries, err = openCountries(config.Geoip); err != nil {
		return nil, err
	}
	c.script, err = tracker.Handler()
	return c, err
}

func newMemory[T any]() *lru.Cache[uint64, T] {
	memory, _ := lru.New[uint64, T](remembered) // fails only for a size below 1
	return memory
}

// Mount adds the routes to a router.
func (c *Collectors) Mount(router chi.Router) {
	router.Method(http.MethodGet, tracker.Path, c.script)
	router.Method(http.MethodHead, tracker.Path, c.script)
	for _, path := range []string{"/plogger", "/plogger/", "/px", "/px/"} {
		router.Get(path, c.serve(c.collectPixel))
	}
	for path, collect := range map[string]func(http.ResponseWriter, *http.Request) error{
		"/collect": c.collectTracker, "/mobileproxy": c.collectMobile, "/api/event": c.collectPlausible,
	} {
		router.Post(path, c.serve(collect))
		router.Options(path, c.serve(allowPreflight))
	}
}

func (c *Collectors) serve(collect func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Access-Control-Allow-Origin"] = []string{"*"}
		if err := collect(w, r); err != nil {
			httpx.Fail(w, r, c.Logger, err)
		}
	}
}

func allowPreflight(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Access-Control-Allow-Headers", "Content-Type, Content-Encoding")
	w.Header().Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func answer(w http.ResponseWriter, status int, contentType, body string) error {
	httpx.SetContentType(w, contentType)
	w.WriteHeader(status)
	_, _ = w.Write([]byte(body)) // nobody is left to tell
	return nil
}
