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

	events *prometheus.CounterVec
	sites  sync.Map // site id -> *Events
}

// New returns a meter that already measures the process and the Go runtime.
func New() *Meter {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Meter{
		Registry: registry,
		events: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "byline_events_total", Help: "Events that collectors accepted, skipped or rejected.",
		}, []string{"site", "outcome"}),
	}
}

// Handler serves the metrics.
func (m *Meter) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{})
}
