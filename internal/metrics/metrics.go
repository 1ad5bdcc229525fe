// Package metrics counts what one process does, for Prometheus and for `byline status`.
// No label takes its value from a request, so that the number of series is bounded.
package metrics

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Meter holds a process's metrics. It is safe for concurrent use.
type Meter struct {
	// Registry takes the metrics of any package: promauto.With(meter.Registry).NewCounter(…).
	Registry *prometheus.Registry

	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	events    *prometheus.CounterVec
	sites     sync.Map // site id -> *Events
}

// New returns a meter that already measures the process and the Go runtime.
func New() *Meter {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Meter{
		Registry: registry,
		requests: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "byline_http_requests_total", Help: "Requests answered, by route pattern and status.",
		}, []string{"route", "status"}),
		durations: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "byline_http_request_duration_seconds", Help: "Time to answer a request, by route pattern.",
			Buckets: []float64{.002, .01, .025, .1, .25, 1, 2.5, 10, 30},
		}, []string{"route"}),
		events: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "byline_events_total", Help: "Events that collectors accepted, skipped or rejected.",
		}, []string{"site", "outcome"}),
	}
}

// Handler serves the metrics.
func (m *Meter) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{})
}
