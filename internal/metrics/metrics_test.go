package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"byline/internal/model"
)

func TestOnlyTheLatestReasonsAreKept(t *testing.T) {
	events := New().Events(model.Site{ID: "a", Domain: "news.example"})
	events.Accept(3)
	for i := range 100 {
		events.Skip("bot")
		events.Reject(fmt.Errorf("%d %s", i, strings.Repeat("x", 10_000)))
	}
	tally := events.Tally()
	if tally.Accepted != 3 || tally.Skipped != 100 || tally.Rejected != 100 || len(tally.Reasons) != keptReasons {
		t.Fatalf("got %+v", tally)
	}
	newest, bots, oldest := tally.Reasons[0], tally.Reasons[1], tally.Reasons[keptReasons-1]
	if !strings.HasPrefix(newest.Text, "99 ") || len(newest.Text) > maxReasonBytes || bots.Count != 100 || !strings.HasPrefix(oldest.Text, "91 ") {
		t.Fatalf("got %+v", tally.Reasons)
	}
}

func TestRequestsCannotAddSeries(t *testing.T) {
	meter, router := New(), chi.NewRouter()
	router.Use(meter.Measure)
	router.Get("/sites/{site}", func(http.ResponseWriter, *http.Request) {})
	for i := range 50 {
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", fmt.Sprint("/sites/made-up-", i), nil))
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", fmt.Sprint("/made-up-", i), nil))
	}
	scraped := httptest.NewRecorder()
	meter.Handler().ServeHTTP(scraped, httptest.NewRequest("GET", "/metrics", nil))
	text := scraped.Body.String()
	if strings.Contains(text, "made-up") ||
		!strings.Contains(text, `byline_http_requests_total{route="/sites/{site}",status="200"} 50`) ||
		!strings.Contains(text, `byline_http_requests_total{route="none",status="404"} 50`) {
		t.Fatal(text)
	}
}
