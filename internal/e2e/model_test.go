package e2e

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/internal/apptest"
	"byline/internal/naive"
)

const (
	group = "group" // the customer of the first two sites

	questionsPerRound = 12
	mostDisagreements = 8
)

// Clocks change at 2:00, at midnight (so that it is skipped, or comes twice), by half an hour, and at odd offsets.
var (
	changingZones = []string{"America/New_York", "Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham"}
	otherZones    = []string{"UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "America/St_Johns", "Asia/Kolkata"}
)

// world is a server, and all that it was told.
type world struct {
	*server
	// Questions have their own dice, so that asking more of them changes no event.
	dice, asking  dice
	publishers    []*publisher
	bursts        [][2]time.Time // the ranges that hold events; late ones join them, as each new hour or day costs an index
	moments       []time.Time    // times of events, in the order of sending
	sent          map[*publisher][]naive.Event
	disagreements int
}

func TestModel(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) { runModel(t, d) })
}

func TestModelOnKafkaAndCassandra(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) { runModel(t, d, apptest.Cluster) })
}

// runModel lives through a change of the clocks and five more weeks, stopping on both sides of each step of sealing and expiry.
func runModel(t *testing.T, d dice, options ...apptest.Option) {
	zones := []string{pick(d, changingZones...), "Asia/Kathmandu", pick(d, otherZones...)}
	if d.chance(0.5) {
		zones[1], zones[2] = zones[2], zones[1]
	}
	zone := must(time.LoadLocation(zones[0]))(t)
	_, change := time.Date(2025, time.Month(1+d.IntN(12)), 15, 0, 0, 0, 0, zone).ZoneBounds()
	midnight := startOfDay(change.Add(time.Hour))
	start := midnight.Add(-2*time.Hour + time.Duration(d.IntN(30*60*1000))*time.Millisecond)
	t.Logf("zones %v, from %s; the clocks change at %s", zones, start, change)

	w := &world{server: startServer(t, start, append(options, shards(2+d.IntN(2)))...), dice: d, asking: newDice(d.Uint64()), sent: map[*publisher][]naive.Event{}}
	for i, domain := range []string{"daily.example", "weekly.example", "rival.example"} {
		site := w.addSite(domain, zones[i], []string{group, group, "rival"}[i])
		w.publishers = append(w.publishers, &publisher{dice: d, Site: site, founded: start.UTC(), readers: 500})
	}
	w.sendHistory()
	w.settle("history")

	sealed := start.Truncate(5 * time.Minute).Add(6 * time.Minute)
	stops := []stop{
		{"before a slot is sealed", sealed.Add(-time.Millisecond)},
		{"a slot is sealed", sealed},
		{"an hour is sealed", midnight.Add(-53 * time.Minute)},
		{"a day is over", midnight.Add(7 * time.Minute)},
		{"a day is sealed", midnight.Add(11 * time.Minute)},
		{"the clocks have changed", change.Add(17 * time.Minute)},
		{"the odd day is sealed", startOfDay(midnight.Add(30 * time.Hour)).Add(14 * time.Minute)},
		{"raw events have expired", start.Add(49*time.Hour + time.Duration(d.IntN(180))*time.Minute)},
		{"slots have expired", start.Add(35*day + time.Duration(3+d.IntN(48))*time.Hour)},
	}
	slices.SortStableFunc(stops, func(a, b stop) int { return a.at.Compare(b.at) })
	for _, stop := range stops {
		w.SetTime(stop.at)
		w.ask(stop.name+", while sealing", questionsPerRound/2)
		w.sendLive()
		w.sendLate()
		w.edit()
		if d.chance(0.35) {
			w.Restart()
		}
		w.settle(stop.name)
	}
	w.askEverything()
}

type stop struct {
	name string
	at   time.Time
}

func startOfDay(t time.Time) time.Time {
	t = t.Truncate(15 * time.Minute)
	for t.Add(-15*time.Minute).Day() == t.Day() {
		t = t.Add(-15 * time.Minute)
	}
	return t
}

func (w *world) sendHistory() {
	now := w.Now()
	w.sendBurst(1500, now.Add(-62*day), now.Add(-37*day))
	for _, back := range []time.Duration{380 * day, 40 * day, 35 * day, 3 * day, 48 * time.Hour} {
		w.sendBurst(pick(w.dice, 30, 2500), now.Add(-back-20*time.Minute), now.Add(-back+20*time.Minute))
	}
	w.sendBurst(2500, now.Add(-25*time.Minute), now)
}

// sendBurst gives each site fewer events than the last, so that buckets of all sizes occur.
func (w *world) sendBurst(count int, from, to time.Time) {
	w.bursts = append(w.bursts, [2]time.Time{from, to})
	for i, p := range w.publishers {
		w.send(p, p.burst(1+count>>(2*i), from, to))
	}
}

func (w *world) send(p *publisher, events []naive.Event) {
	w.dice.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for _, e := range events[:min(3, len(events))] {
		if !e.Time.IsZero() {
			w.moments = append(w.moments, e.Time)
		}
	}
	w.sent[p] = append(w.sent[p], events...)
	for batch := range slices.Chunk(events, 1+len(events)/(1+w.dice.IntN(4))) {
		check(w.t, w.client().Send(w.t.Context(), p.Site, batch...))
	}
}

// sendLive includes events from clocks that run fast, and events that leave their time to the server.
func (w *world) sendLive() {
	w.sendBurst(pick(w.dice, 40, 300, 1500), w.Now().Add(-12*time.Minute), w.Now().Add(20*time.Second))
	for _, p := range w.publishers {
		var events []naive.Event
		for range 10 {
			e := p.event(p.article(w.Now()), time.Time{})
			e.Arrived = w.Now()
			events = append(events, e)
		}
		w.send(p, events)
	}
}

// sendLate adds to old buckets, and repeats old requests.
func (w *world) sendLate() {
	for _, p := range some(w.dice, len(w.publishers), w.publishers...) {
		var events []naive.Event
		for _, burst := range some(w.dice, 3, w.bursts...) {
			events = append(events, p.burst(pick(w.dice, 1, 10, 100), burst[0], burst[1])...)
		}
		for i, e := range w.sent[p] {
			remembered := w.Now().Sub(e.Arrived) < 20*time.Hour // the server's stamp is kept for a day
			if e.Time.IsZero() && remembered && w.dice.chance(0.1) || !e.Time.IsZero() && i%500 == w.dice.IntN(500) {
				events = append(events, e)
			}
		}
		w.send(p, events)
	}
}

func (w *world) edit() {
	for range w.dice.IntN(4) {
		p := favour(w.dice, w.publishers...)
		article := p.article(pick(w.dice, w.moments...))
		check(w.t, w.client().Edit(w.t.Context(), p.Site, p.page(article), p.metas(article)))
	}
}

// settle waits for all that was sent, and checks each grain once before the random questions.
func (w *world) settle(stage string) {
	for _, p := range w.publishers {
		w.sync(p.Site)
		q := w.wholeHistory(p)
		q.Report, q.Interval = "timeline", "day"
		w.agree(stage, q)
		q.To = ""
		for _, grain := range [][2]string{{"hour", "34d"}, {"5min", "50h"}, {"minute", "4h"}} {
			q.Interval, q.From = grain[0], grain[1]
			w.agree(stage, q)
		}
	}
	w.ask(stage, questionsPerRound)
}

func (w *world) wholeHistory(p *publisher) naive.Question {
	date := func(t time.Time) string { return t.In(p.Zone).Format(time.DateOnly) }
	return naive.Question{Sites: []*naive.Site{p.Site}, From: date(p.founded.Add(-382 * day)), To: date(w.Now())}
}

func (w *world) ask(stage string, count int) {
	for range count * *thoroughness {
		w.agree(stage, w.question())
	}
}

func (w *world) agree(stage string, q naive.Question) {
	if _, err := w.client().Check(w.t.Context(), w.Now(), q); err != nil {
		w.t.Errorf("%s (%s): %v", stage, w.Now().UTC().Format(time.RFC3339Nano), err)
		if w.disagreements++; w.disagreements == mostDisagreements {
			w.t.FailNow()
		}
	}
}

// askEverything leaves no thing or sort to chance.
func (w *world) askEverything() {
	q := w.wholeHistory(w.publishers[0])
	q.Report, q.Limit = "top", 3
	for _, q.Thing = range naive.Things {
		for _, q.Sort = range naive.Sorts {
			w.agree("the end", q)
		}
	}
	q.Report, q.Thing, q.Sort, q.Limit, q.Interval = "timeline", "", "", 0, "hour"
	_, err := w.client().Ask(w.t.Context(), q)
	if refusal, ok := errors.AsType[*naive.Refusal](err); !ok || refusal.Status != http.StatusBadRequest || !strings.Contains(refusal.Body, "35 days") {
		w.t.Errorf("a year by the hour should be refused, naming the retention: got %v", err)
	}
}
