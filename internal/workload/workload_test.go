package workload_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"byline/internal/model"
	"byline/internal/rules"
	"byline/internal/workload"
)

var monday = time.Date(2027, 3, 1, 5, 0, 0, 0, time.UTC)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance*want {
		t.Errorf("%s: got %.4g, want about %.4g", what, got, want)
	}
}

func TestNewsroomHasTheStatedShape(t *testing.T) {
	site := workload.Newsroom("news.example", 0.05)
	var events, views, fresh, night, noon, visitors, loyal float64
	for day := range 7 {
		seen := map[string]bool{}
		for e := range site.Events(monday.AddDate(0, 0, day), monday.AddDate(0, 0, day+1)) {
			events++
			if e.Action != model.Pageview {
				continue
			}
			views++
			if age := e.Time.Sub(e.Article.Metas.PubDate); age < 0 {
				t.Fatalf("%s was read before it was published", e.URL)
			} else if age < 30*24*time.Hour {
				fresh++
			}
			switch e.Time.In(site.Zone).Hour() {
			case 3:
				night++
			case 12:
				noon++
			}
			if !seen[e.Visitor] {
				seen[e.Visitor] = true
				visitors++
				if e.Familiarity == model.ReturningReader {
					loyal++
				}
			}
		}
	}
	near(t, "events a day", events/7, 50_000, 0.06)
	near(t, "share of views", views/events, 0.25, 0.03)
	near(t, "share of fresh articles", fresh/views, 0.7, 0.03)
	near(t, "visitors per view", visitors/views, 170.0/250, 0.03)
	near(t, "share of loyal visitors", loyal/visitors, 1.0/3, 0.05)
	near(t, "noon over night", noon/night, 6.5, 0.3)
}

func TestNetworkAndSmallHaveTheStatedSize(t *testing.T) {
	for name, want := range map[string]float64{"network": 200_000, "small": 10_000} {
		load, err := workload.Named(name, 0.01)
		if err != nil {
			t.Fatal(err)
		}
		var events float64
		for _, site := range load.Sites {
			for range site.Events(load.Start(monday), monday) {
				events++
			}
		}
		near(t, name, events, want, 0.06)
	}
}

func tally(into map[model.Submission]int, events iter.Seq[*workload.Event]) {
	for e := range events {
		submission := e.Submission
		submission.Metas = nil
		into[submission]++
	}
}

func TestLiveGoesOnWhereHistoryEnds(t *testing.T) {
	site := workload.Newsroom("news.example", 0.05)
	now, end := monday.Add(time.Hour+1234*time.Millisecond), monday.Add(2*time.Hour)
	whole, parts := map[model.Submission]int{}, map[model.Submission]int{}
	tally(parts, site.Events(monday, now))
	enough := errors.New("enough")
	clock := func() time.Time { now = now.Add(47 * time.Second); return now }
	err := site.Live(context.Background(), now, clock, time.Microsecond, func(events iter.Seq[*workload.Event], through time.Time) error {
		if tally(parts, events); through.After(end) {
			return enough
		}
		return nil
	})
	tally(whole, site.Events(monday, now))
	if !errors.Is(err, enough) || len(whole) < 500 || !maps.Equal(whole, parts) {
		t.Fatalf("%d events at once, %d in parts, error %v", len(whole), len(parts), err)
	}
}

func TestEventsAreWhatTheRulesExpect(t *testing.T) {
	site := rules.Site{Domains: []string{"news.example"}}
	described := map[string]bool{}
	for e := range workload.Newsroom("news.example", 0.02).Events(monday, monday.Add(18*time.Hour)) {
		if link, err := site.Link(e.URL); err != nil || link.Page != e.Article.URL || rules.IsBot(e.UserAgent) {
			t.Fatalf("%s from %s: page %q, error %v", e.URL, e.UserAgent, link.Page, err)
		}
		if strings.Contains(e.Article.Metas.Title, "%") {
			t.Fatalf("a broken headline: %s", e.Article.Metas.Title)
		}
		if e.Action == model.Pageview {
			if described[e.Article.URL] == (e.Metas != nil) {
				t.Fatalf("%s: metadata belongs on the day's first view alone", e.URL)
			}
			described[e.Article.URL] = true
		}
	}
}

func BenchmarkNewsroom(b *testing.B) {
	made := 0
	for range workload.Newsroom("news.example", 1).Events(monday, monday.AddDate(10, 0, 0)) {
		if made++; made == b.N {
			break
		}
	}
}
