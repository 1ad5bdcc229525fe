package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

// Measure is middleware for a chi router. It counts and times requests by their route's pattern.
func (m *Meter) Measure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		status := http.StatusInternalServerError // stays if the handler panics
		defer func() {
			route := cmp.Or(chi.RouteContext(r.Context()).RoutePattern(), "none")
			m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
			m.durations.WithLabelValues(route).Observe(time.Since(began).Seconds())
		}()
		next.ServeHTTP(answer, r)
		status = cmp.Or(answer.Status(), http.StatusOK)
	})
}
