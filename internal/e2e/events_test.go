package e2e

import (
	"fmt"
	"strings"
	"time"

	"byline/internal/naive"
)

const (
	day = 24 * time.Hour

	articleCount = 400
)

var (
	authors   = []string{"Ada Sample", "Ben Example", "Cleo Specimen", "Zoë O'Mockup", "Wire, The", "李 Demo", "ada sample"}
	sections  = []string{"Politics", "Sport", "Arts & Books", "Science/Tech"}
	tags      = []string{"rail", "budget", "cup", "\"quoted\"", "a|b", "floods", "schools", "opera", "ports", "rents", "tax", "wind", "zoo"}
	countries = []string{"US", "DE", "GB", "NP", "CL", "AU", "FR", "IN", "BR", "JP", "KE", "NZ", "CU", ""}
	segments  = []string{"", "subscriber", "registered"}
	devices   = []string{"mobile", "desktop", "tablet", "other"}
)

// An origin is a way to arrive at a page, beside the keys that it should give.
type origin struct{ referrer, query, source, channel, campaign string }

var origins = []origin{
	{"https://www.google.com/", "", "Google", "search", ""},
	{},
	{"https://m.facebook.com/story", "?fbclid=abc", "Facebook", "social", ""},
	{"https://www.google.de/", "?utm_campaign=spring", "Google", "search", "spring"},
	{"", "?utm_source=facebook&utm_campaign=offer", "Facebook", "social", "offer"},
	{"https://chatgpt.com/", "", "ChatGPT", "ai", ""},
	{"https://mail.google.com/", "?utm_campaign=briefing", "Gmail", "email", "briefing"},
	{"https://blog.example.org/links", "", "blog.example.org", "other", ""},
	{"https://t.co/x", "", "X", "social", ""},
}

var browsers = []struct{ agent, device string }{
	{"Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1", "mobile"},
	{"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:142.0) Gecko/20100101 Firefox/142.0", "desktop"},
	{"Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.7 Mobile/15E148 Safari/604.1", "tablet"},
}

const crawler = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"

// A publisher makes up one site's events.
type publisher struct {
	dice
	*naive.Site
	founded time.Time // articles are published in the 60 days before
	// One pair of readers in 33 million looks like one reader to the engine, so small counts stay exact only among few.
	readers int
	serial  int
}

func (p *publisher) page(article int) string {
	if article == 0 {
		return "https://" + p.Domain + "/"
	}
	return fmt.Sprintf("https://%s/%s-%d", p.Domain, []string{"news/story", "Sport/match", "café"}[article%3], article)
}

// copies returns the other URLs under which an article is read. They count as it only while its metadata lists them.
func (p *publisher) copies(article int) []string {
	return []string{fmt.Sprintf("https://%s/amp/%d", p.Domain, article), fmt.Sprintf("https://%s/old?id=%d", p.Domain, article)}
}

// article favours a few at any time, and others on each day.
func (p *publisher) article(at time.Time) int {
	article := p.skewed(1 + p.skewed(articleCount))
	if p.chance(0.5) {
		article += 7 * at.YearDay()
	}
	return article % articleCount
}

// respell returns another URL with the same key.
func (p *publisher) respell(page string) string {
	switch p.IntN(8) {
	case 0:
		return strings.Replace(page, "https://", "http://www.", 1)
	case 1:
		return strings.Replace(page, p.Domain, strings.ToUpper(p.Domain), 1)
	case 2:
		return strings.Replace(page, "é", "%C3%A9", 1)
	}
	return page
}

func (p *publisher) metas(article int) (metas naive.Metas) {
	for _, state := range []func(){
		func() { metas.Title = fmt.Sprintf("Story %d, take %d", article, p.IntN(100)) },
		func() { metas.Authors = some(p.dice, 3, authors...) },
		func() { metas.Section = favour(p.dice, sections...) },
		func() { metas.Tags = some(p.dice, 4, tags...) },
		func() { metas.PubDate = p.founded.Add(-time.Duration(p.IntN(60*24)) * time.Hour).Truncate(time.Hour) },
		func() { metas.PageType = favour(p.dice, "post", "index") },
		func() { metas.Aliases = some(p.dice, 2, p.copies(article)...) },
	} {
		if p.chance(0.6) {
			state()
		}
	}
	return metas
}

// event returns one with an id, and no metadata.
func (p *publisher) event(article int, at time.Time) naive.Event {
	p.serial++
	from := favour(p.dice, origins...)
	e := naive.Event{
		ID: fmt.Sprint("e", p.serial), Time: at, Referrer: from.referrer,
		Country: favour(p.dice, countries...), Segment: favour(p.dice, segments...), Returning: favour(p.dice, new(false), new(true), nil),
		Want: naive.Keys{Page: p.page(article), Referrer: from.source, Channel: from.channel, Campaign: from.campaign},
	}
	if p.chance(0.08) {
		e.Want.Page = pick(p.dice, p.copies(article)...)
	}
	if e.URL = p.respell(e.Want.Page) + from.query; strings.Contains(e.Want.Page, "?") {
		e.URL = p.respell(e.Want.Page) + strings.Replace(from.query, "?", "&", 1)
	}
	if from.query == "" && p.chance(0.1) {
		e.Referrer, e.Want.Referrer, e.Want.Channel = p.page(0), p.Domain, "internal"
	}
	if e.Action = favour(p.dice, "pageview", "heartbeat", "", "conversion", "heartbeat", "share"); e.Action == "heartbeat" {
		e.EngagedSecs = pick[int64](p.dice, 0, 1, 5, 10, 15, 200)
	}
	p.identify(&e)
	return e
}

func (p *publisher) identify(e *naive.Event) {
	browser := favour(p.dice, browsers...)
	switch p.IntN(20) {
	case 0: // nobody
	case 1:
		e.IP, e.UserAgent, e.Want.Device = fmt.Sprint("192.0.2.", p.IntN(10)), browser.agent, browser.device
	case 2:
		e.Visitor, e.UserAgent, e.Want.Bot = "crawler", crawler, true
	case 3, 4, 5, 6, 7, 8:
		e.Visitor, e.UserAgent, e.Want.Device = fmt.Sprint("reader", p.skewed(p.readers)), browser.agent, browser.device
	default:
		e.Visitor, e.Device = fmt.Sprint("reader", p.skewed(p.readers)), favour(p.dice, devices...)
	}
}

// burst returns events from a half-open range, in no order. Some lie on the very edges of buckets.
func (p *publisher) burst(count int, from, to time.Time) (events []naive.Event) {
	for range count {
		at := from.Add(time.Duration(p.Int64N(int64(to.Sub(from))))).Truncate(time.Millisecond)
		edge := at.Truncate(pick(p.dice, time.Minute, 5*time.Minute, 15*time.Minute)).Add(pick(p.dice, 0, -time.Millisecond))
		onEdge := p.chance(0.15) && !edge.Before(from)
		if onEdge {
			at = edge
		}
		article := p.article(at)
		e := p.event(article, at)
		if !onEdge && p.chance(0.04) { // claims of one instant have no order
			if e.Metas = new(p.metas(article)); e.Want.Page != p.page(article) {
				e.Metas.Aliases = nil // a copy has no copies
			}
		}
		if p.chance(0.2) {
			e.ID = ""
		}
		if events = append(events, e); p.chance(0.05) {
			events = append(events, e) // one event with an id, and two without
		}
	}
	return events
}
