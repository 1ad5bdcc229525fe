package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"byline/internal/catalog"
	"byline/internal/query"
)

func TestLocalDays(t *testing.T) {
	s := startServer(t, time.Date(2024, 10, 31, 12, 0, 0, 0, time.UTC), shards(2))
	for i, c := range []struct {
		name, zone string
		views      []string
		days       map[string]int64
	}{
		{"a half-hour zone", "Asia/Kolkata", []string{"2024-10-26T18:29:59Z", "2024-10-26T18:30:00Z"}, map[string]int64{"2024-10-26": 1, "2024-10-27": 1}},
		{"exactly midnight", "America/New_York", []string{"2024-10-27T00:00:00.000-04:00"}, map[string]int64{"2024-10-26": 0, "2024-10-27": 1}},
		{"the clocks go back", "Europe/Brussels", []string{"2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z"}, map[string]int64{"2024-10-26": 0, "2024-10-27": 2}},
	} {
		site := s.AddSite(catalog.NewSite{Domain: fmt.Sprintf("zone%d.example", i), Timezone: c.zone})
		for _, ts := range c.views {
			s.Send(site, fmt.Sprintf(`{"ts":%q,"url":"/a","country":"BE"}`, ts))
		}
		s.Sync(site)
		for date, want := range c.days {
			var got query.Ranking
			s.Call(http.MethodGet, fmt.Sprintf("/api/v1/sites/%s/top/country?from=%s&to=%[2]s", site.Domain, date), nil, &got)
			if got.Totals.PageViews != want || len(got.Rows) != int(min(want, 1)) || want > 0 && got.Rows[0].PageViews != want {
				t.Errorf("%s: %s has %+v and %+v, want %d views", c.name, date, got.Totals, got.Rows, want)
			}
		}
	}

	var long query.Timeline
	s.Call(http.MethodGet, "/api/v1/sites/zone2.example/timeline?interval=hour&from=2024-10-27&to=2024-10-27", nil, &long)
	var read []string
	for _, hour := range long.Rows {
		if hour.PageViews > 0 {
			read = append(read, fmt.Sprint(hour.Time.Format("15:04-07:00 "), hour.PageViews))
		}
	}
	if want := []string{"02:00+02:00 1", "02:00+01:00 1"}; len(long.Rows) != 25 || !slices.Equal(read, want) {
		t.Errorf("the long day has %d hours, with %q; want 25, with %q", len(long.Rows), read, want)
	}
}
