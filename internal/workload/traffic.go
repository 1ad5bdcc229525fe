package workload

import (
	"context"
	"iter"
	"strconv"
	"time"

	"byline/internal/model"
)

const (
	// With these, a newsroom's 250,000 daily views come from 170,000 visitors, a third of them loyal.
	furtherViews = 0.43
	loyalShare   = 0.36

	mostFurtherViews = 4
	mostHeartbeats   = 20
	heartbeatSecs    = 10
	pauseMillis      = 8000 // at most, between a page's last heartbeat and the next view
	longestVisit     = (mostFurtherViews + 1) * (mostHeartbeats*heartbeatSecs*1000 + pauseMillis)
	conversionRate   = 0.003

	// Quieter sites are made an hour at a time, since most of their minutes would be empty.
	eventsPerDayByMinute = 10_000
)

// Event is a submission, with what is true of its page whether or not the submission says so.
type Event struct {
	model.Submission
	Article *Article
}

// Events yields a site's events from one instant up to another, a visit at a time, so roughly in order.
// Adjacent ranges yield together what their union does. Metadata rides on an article's first view of
// each UTC day in the range. The event is reused: copy what you keep.
func (s Site) Events(from, to time.Time) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		newTraffic(s).run(from.UnixMilli(), to.UnixMilli(), yield)
	}
}

// Live goes on from an instant: every period it calls deliver with the events that have happened since
// the last call, up to through. It returns when ctx ends or deliver fails.
func (s Site) Live(ctx context.Context, from time.Time, clock model.Clock, period time.Duration,
	deliver func(events iter.Seq[*Event], through time.Time) error,
) error {
	traffic := newTraffic(s)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		if now := clock(); now.After(from) {
			events := func(yield func(*Event) bool) { traffic.run(from.UnixMilli(), now.UnixMilli(), yield) }
			if err := deliver(events, now); err != nil {
				return err
			}
			from = now
		}
	}
}

type traffic struct {
	Site
	library  library
	from, to int64
	event    Event
}

func newTraffic(site Site) *traffic { return &traffic{Site: site, library: newLibrary(site)} }

func (t *traffic) run(from, to int64, yield func(*Event) bool) {
	t.from, t.to = from, to
	step := int64(60_000)
	if t.EventsPerDay < eventsPerDayByMinute {
		step = model.HourMillis
	}
	visitsPerStep := t.EventsPerDay / (1 + furtherViews) / (1 + t.Heartbeats) * float64(step) / model.DayMillis
	for start := model.Floor(from-longestVisit, step); start < to; start += step {
		d := newDice(t.Seed, uint64(start))
		visits := int(visitsPerStep*t.rhythm(start+step/2)*(0.9+0.2*d.float()) + d.float())
		for i := range visits {
			if !t.visit(&d, start+int64((float64(i)+d.float())/float64(visits)*float64(step)), yield) {
				return
			}
		}
	}
}

// Traffic by local hour and by weekday from Sunday, each with a mean of 1.
var (
	hourly = [24]float64{
		0.52, 0.34, 0.24, 0.20, 0.24, 0.42, 0.78, 1.18, 1.42, 1.44, 1.36, 1.36,
		1.48, 1.42, 1.28, 1.22, 1.20, 1.18, 1.18, 1.26, 1.36, 1.28, 0.96, 0.68,
	}
	weekly = [7]float64{0.84, 1.10, 1.12, 1.10, 1.07, 1.00, 0.77}
)

func (t *traffic) rhythm(millis int64) float64 {
	local := time.UnixMilli(millis).In(t.Zone)
	hour, minute, _ := local.Clock()
	past := float64(minute) / 60
	news := newDice(t.Seed, uint64(model.Date(local)))
	return (hourly[hour]*(1-past) + hourly[(hour+1)%24]*past) * weekly[local.Weekday()] * (0.9 + 0.2*news.float())
}

// visit throws the same dice whatever part of it lies in the range.
func (t *traffic) visit(d *dice, millis int64, yield func(*Event) bool) bool {
	e := &t.event
	t.reader(d)
	referrer, campaign := origin(d)
	for range 1 + d.geometric(furtherViews, mostFurtherViews) {
		e.Article = t.library.choose(d, millis)
		e.URL, e.Referrer = e.Article.URL+campaign, referrer
		if !t.emit(d, millis, model.Pageview, 0, yield) {
			return false
		}
		for range d.geometric(t.Heartbeats, mostHeartbeats) {
			millis += heartbeatSecs * 1000
			if !t.emit(d, millis, model.Heartbeat, heartbeatSecs-int64(d.geometric(1, heartbeatSecs-1)), yield) {
				return false
			}
		}
		millis += int64(1 + d.below(pauseMillis))
		if t.Heartbeats > 0 && d.chance(conversionRate) && !t.emit(d, millis, model.Conversion, 0, yield) {
			return false
		}
		referrer, campaign = e.Article.URL, ""
	}
	return true
}

// reader chooses who visits. A loyal reader always has the same browser, country and segment.
func (t *traffic) reader(d *dice) {
	e := &t.event
	person := dice(d.next())
	e.Familiarity, e.Segment = model.NewReader, ""
	if d.chance(loyalShare) {
		person = newDice(t.Seed, uint64(d.below(t.LoyalReaders)), loyalSalt)
		e.Familiarity, e.Segment = model.ReturningReader, pick(&person, segments)
	}
	e.Visitor = strconv.FormatUint(person.next(), 36)
	e.UserAgent, e.Country = favour(&person, userAgents), countries[person.zipf(len(countries), 1.6, 1)]
}

func (t *traffic) emit(d *dice, millis int64, action string, engagedSecs int64, yield func(*Event) bool) bool {
	id := d.next() >> 24 // enough, since the time, visitor and URL are part of an event's identity
	if millis < t.from || millis >= t.to {
		return true
	}
	e := &t.event
	e.ID, e.Time = strconv.FormatUint(id, 36), time.UnixMilli(millis).UTC()
	e.Action, e.EngagedSecs, e.Metas = action, engagedSecs, nil
	if day := model.UTCDay(millis); action == model.Pageview && e.Article.described < day {
		e.Metas, e.Article.described = &e.Article.Metas, day
	}
	return yield(e)
}
