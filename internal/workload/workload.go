// Package workload makes up a publication's traffic, for the demo and the benchmark.
// A site's events are a pure function of its settings and the time, so any range can be made again.
package workload

import (
	"fmt"
	"math"
	"time"

	"byline/internal/model"
)

// Names lists the workloads that Named knows.
var Names = []string{"newsroom", "network", "small"}

// Workload is the history of one or more sites.
type Workload struct {
	Name  string
	Days  int
	Sites []Site // largest first
}

// Site describes one publication's traffic.
type Site struct {
	Domain string
	Zone   *time.Location
	Seed   uint64

	EventsPerDay float64
	// Heartbeats is the mean number that follow a page view. With none, there are no conversions either.
	Heartbeats     float64
	ArticlesPerDay float64
	OlderArticles  int
	// Skew is the Zipf exponent of the older articles' popularity.
	Skew         float64
	Authors      int
	LoyalReaders int
}

// Named returns a workload. Scale multiplies its traffic; 1 is the size of the published figures.
func Named(name string, scale float64) (Workload, error) {
	if !(scale > 0) {
		return Workload{}, model.Errorf(model.Invalid, "the scale must be above 0")
	}
	switch name {
	case "newsroom":
		return Workload{name, 30, []Site{Newsroom("newsroom.example", scale)}}, nil
	case "network":
		return network(scale), nil
	case "small":
		site := Newsroom("small.example", 10_000.0/30/1e6) // already small at any scale
		site.Authors = 3
		return Workload{name, 30, []Site{site}}, nil
	}
	return Workload{}, model.Errorf(model.Invalid, "unknown workload %q: use one of %v", name, Names)
}

// Start returns where a history that ends now begins.
func (w Workload) Start(now time.Time) time.Time {
	return now.Add(-time.Duration(w.Days) * 24 * time.Hour)
}

// Newsroom returns a news site with a million events a day at scale 1.
func Newsroom(domain string, scale float64) Site {
	staff := math.Sqrt(scale) // a tenth of the readers is more than a tenth of the newsroom
	return Site{
		Domain: domain, Zone: zone("America/New_York"), Seed: 1,
		EventsPerDay: 1e6 * scale, Heartbeats: 3,
		ArticlesPerDay: max(1, 200*min(1, staff)), OlderArticles: max(50, int(200_000*min(1, scale))), Skew: 1,
		Authors: max(3, int(150*min(1, staff))), LoyalReaders: max(20, int(300_000*scale)),
	}
}

func network(scale float64) Workload {
	const days = 400
	zones := []string{"America/New_York", "Europe/Berlin", "America/Los_Angeles", "Asia/Kolkata", "Australia/Sydney"}
	sites := make([]Site, max(len(zones), int(500*min(1, scale))))
	var shares float64
	for rank := range sites {
		shares += 1 / float64(rank+1)
	}
	for rank := range sites {
		perDay := 20e6 * scale / days / shares / float64(rank+1)
		sites[rank] = Site{
			Domain: fmt.Sprintf("site%03d.example", rank+1), Zone: zone(zones[rank%len(zones)]), Seed: uint64(100 + rank),
			EventsPerDay: perDay, ArticlesPerDay: max(0.2, perDay/250), OlderArticles: max(50, int(5*perDay)), Skew: 0.7,
			Authors: max(2, int(math.Sqrt(perDay)/2)), LoyalReaders: max(20, int(perDay)),
		}
	}
	return Workload{"network", days, sites}
}

// zone takes only the names written in this file, which the embedded zone database holds.
func zone(name string) *time.Location {
	calendar, _ := model.NewCalendar(name)
	return calendar.Zone
}
