package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"byline/internal/naive"
)

// traffic makes up one site's events.
type traffic struct {
	*naive.Site
	dice              *rand.Rand
	articles, readers int
}

func newTraffic(site *naive.Site, seed uint64, articles, readers int) traffic {
	return traffic{site, rand.New(rand.NewPCG(seed, 0)), articles, readers}
}

func (t traffic) url(article int) string {
	return fmt.Sprintf("https://%s/story/%d", t.Domain, article)
}

func metasOf(article int, section string) naive.Metas {
	return naive.Metas{
		Title: fmt.Sprint("Story ", article), Section: section, Authors: []string{fmt.Sprint("Author ", article%40)},
		Tags: []string{fmt.Sprint("topic-", article%300), fmt.Sprint("desk-", article%7)},
	}
}

// view returns a page view that describes its article.
func (t traffic) view(article int, section string, at time.Time) naive.Event {
	metas := metasOf(article, section)
	return naive.Event{
		ID: fmt.Sprint(t.dice.Uint64()), Time: at.Truncate(time.Millisecond), URL: t.url(article), Metas: &metas,
		Visitor: fmt.Sprint("reader-", t.dice.IntN(t.readers)),
		Device:  []string{"desktop", "mobile", "tablet"}[t.dice.IntN(3)], Country: []string{"DE", "US", "IN", "BR"}[t.dice.IntN(4)],
	}
}

// events returns views, heartbeats and conversions from the span before an instant.
func (t traffic) events(count int, until time.Time, span time.Duration) []naive.Event {
	events := make([]naive.Event, count)
	for i := range events {
		article := t.dice.IntN(1 + t.dice.IntN(t.articles))
		events[i] = t.view(article, fmt.Sprint("Section ", article%9), until.Add(-time.Duration(t.dice.Int64N(int64(span)))))
		switch t.dice.IntN(20) {
		case 0:
			events[i].Action = "conversion"
		case 1, 2, 3, 4, 5:
			events[i].Action, events[i].EngagedSecs = "heartbeat", 1+t.dice.Int64N(15)
		}
	}
	return events
}
