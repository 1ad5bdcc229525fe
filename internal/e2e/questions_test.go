package e2e

import (
	"slices"
	"strings"
	"time"

	"byline/internal/naive"
)

// mostBuckets keeps timelines quick to count.
const mostBuckets = 800

// question returns a random question about the world's past.
func (w *world) question() naive.Question {
	d, p := w.asking, favour(w.asking, w.publishers...)
	q := naive.Question{Sites: []*naive.Site{p.Site}, Filters: map[string][]string{}, Typed: map[string]string{}}
	things := naive.Things
	if d.chance(0.25) {
		p = w.publishers[0]
		q.Customer, q.Sites, things = group, []*naive.Site{p.Site, w.publishers[1].Site}, append(slices.Clone(things), "site")
	}
	from, to := w.chooseRange(&q, p.Zone)
	for range pick(d, 0, 0, 0, 1, 1, 1, 2, 3) {
		w.addFilter(&q, p, pick(d, append([]string{"page_type", "published", "author", "tag"}, things...)...))
	}
	thing := pick(d, things...)
	if d.chance(0.3) {
		thing = "page"
	}
	switch q.Report = pick(d, "top", "top", "top", "top", "timeline", "timeline", "details"); q.Report {
	case "top":
		q.Thing, q.Sort, q.Limit = thing, pick(d, append([]string{""}, naive.Sorts...)...), pick(d, 0, 1, 2, 3, 5, 10, 50, 1000)
		q.MorePages, q.CSV = pick(d, 0, 0, 0, 1, 3), d.chance(0.1)
	case "details":
		q.Thing, q.Key = thing, pick(d, w.keys(p, thing)...)
		delete(q.Filters, thing)
		fallthrough
	default:
		q.Interval = w.chooseInterval(from, to)
	}
	return q
}

// chooseRange returns instants that enclose the range, in any zone.
func (w *world) chooseRange(q *naive.Question, zone *time.Location) (from, to time.Time) {
	d, now := w.asking, w.Now()
	for {
		from, to = w.instant(), w.instant()
		if d.chance(0.5) {
			to = now
		}
		if to.Before(from) {
			from, to = to, from
		}
		// Around the end of the 5-minute retention, each site's own days decide how an instant is widened.
		disputed := func(t time.Time) bool { return q.Customer != "" && now.Sub(t) > 34*day && now.Sub(t) < 37*day }
		if from.Before(to) && !disputed(from) && !disputed(to) {
			break
		}
	}
	switch d.IntN(5) {
	case 0, 1:
		q.From, q.To = from.In(zone).Format(time.DateOnly), to.In(zone).Format(time.DateOnly)
		return from.Add(-2 * day), to.Add(2 * day)
	case 2:
		spans := []string{"1m", "30m", "90m", "24h", "47h", "7d", "30d", "60d"}
		backs := []time.Duration{time.Minute, 30 * time.Minute, 90 * time.Minute, day, 47 * time.Hour, 7 * day, 30 * day, 60 * day}
		i := d.IntN(len(spans))
		q.From = spans[i]
		return now.Add(-backs[i]), now
	}
	q.From, q.To = from.In(zone).Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano)
	return from, to
}

// instant returns a past one: mostly the time of an event, or the edge of a bucket near it.
func (w *world) instant() time.Time {
	d := w.asking
	at := w.moments[len(w.moments)-1-d.skewed(len(w.moments))]
	if d.chance(0.3) {
		at = pick(d, w.moments...)
	}
	at = at.Add(pick(d, 0, 0, 0, time.Millisecond, -time.Hour, -day)).Truncate(pick(d, time.Millisecond, time.Millisecond, time.Minute, 5*time.Minute, time.Hour))
	return earlier(at, w.Now())
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (w *world) chooseInterval(from, to time.Time) string {
	allowed := []string{"", "day", "week", "month"}
	for _, fine := range []struct {
		name         string
		length, kept time.Duration
	}{{"minute", time.Minute, 48 * time.Hour}, {"5min", 5 * time.Minute, 35 * day}, {"hour", time.Hour, 35 * day}} {
		if w.Now().Sub(from) < fine.kept-time.Hour && to.Sub(from) < mostBuckets*fine.length {
			allowed = append(allowed, fine.name, fine.name)
		}
	}
	return pick(w.asking, allowed...)
}

func (w *world) keys(p *publisher, thing string) []string {
	return map[string][]string{
		"page":   {p.page(0), p.page(1), p.page(2), p.page(5), p.page(7 * w.Now().YearDay() % articleCount)},
		"author": authors, "section": sections, "tag": tags, "country": countries[:6], "device": devices, "segment": segments[1:],
		"referrer": {"Google", "Facebook", "blog.example.org", p.Domain}, "channel": {"search", "social", "direct", "internal", "other"},
		"campaign": {"spring", "offer", "unheard of"}, "visitor_type": {"new", "returning", "unknown"}, "page_type": {"post", "index"},
		"site": {w.publishers[0].Domain, w.publishers[1].Domain},
	}[thing]
}

func (w *world) addFilter(q *naive.Question, p *publisher, thing string) {
	d := w.asking
	if thing == "published" {
		since := p.founded.Add(-time.Duration(d.IntN(60*24)) * time.Hour).Truncate(time.Hour)
		layout := pick(d, time.DateOnly, time.RFC3339)
		bounds := [2]string{since.Format(layout), since.Add(20 * day).Format(layout)}
		if open := d.IntN(4); open < len(bounds) {
			bounds[open] = ""
		}
		q.PubFrom, q.PubTo = bounds[0], bounds[1]
		return
	}
	q.Filters[thing] = some(d, 3, w.keys(p, thing)...)
	switch key := q.Filters[thing][0]; {
	case thing == "page":
		q.Typed[key] = strings.Replace(key, "https://", "http://www.", 1) + "?utm_source=x"
	case thing == "country":
		q.Typed[key] = strings.ToLower(key)
	case key == "Google":
		q.Typed[key] = "google.com"
	}
}
