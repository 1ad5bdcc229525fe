package newsroom

import (
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/query"
)

const (
	// NormalWeeks is how many same weekdays make a normal day. The 5-minute documents reach that far back.
	NormalWeeks = 4
	// TodayStep is the length of today's buckets. Shorter ones are mostly noise on a small site.
	TodayStep = 15 * time.Minute

	slot = model.SlotMillis * time.Millisecond
)

// Today sets today's views against those of a normal day: the median of the last same weekdays that had any.
type Today struct {
	query.Summary
	// NormalDays is how many days the normal rests on. With none, there is no normal.
	NormalDays int `json:"normal_days"`
	// NormalSoFar is a normal day's views up to the time of day of CompleteThrough.
	NormalSoFar int64        `json:"normal_page_views_so_far"`
	Rows        []TodayPoint `json:"rows"`
}

// TodayPoint is one bucket of the whole day.
type TodayPoint struct {
	Time time.Time `json:"ts"`
	// PageViews is nil where the bucket has not begun, or none of it is counted yet.
	PageViews *int64 `json:"page_views"`
	Normal    int64  `json:"normal_page_views"`
}

// pastDay holds a day's views by the 5 minutes on the clock, so that days compare across a change of clocks.
type pastDay map[time.Duration]int64

func onTheClock(t time.Time, day model.Day) time.Duration {
	_, offset := t.Zone()
	return t.Sub(day.UTC()) + time.Duration(offset)*time.Second
}

// WholeDay returns the range of a day on the first site's clock, which sites in other zones must be given as instants.
func WholeDay(sites []model.Site, day model.Day) (from, to string) {
	calendar := sites[0].Calendar()
	if !slices.ContainsFunc(sites, func(site model.Site) bool { return site.Calendar() != calendar }) {
		return day.String(), day.String()
	}
	return instant(calendar.Time(calendar.Start(day))), instant(calendar.Time(calendar.Start(day + 1)))
}

func on(q query.Question, day model.Day) query.Question {
	from, to := WholeDay(q.Sites, day)
	return between(q, from, to)
}

// LatestDate returns the date of the site whose clock is furthest ahead. A range that ends there misses no reader.
func (d Desk) LatestDate(sites []model.Site) (latest model.Day) {
	for _, site := range sites {
		latest = max(latest, site.Calendar().DayOf(d.Clock().UnixMilli()))
	}
	return latest
}

// Today compares today with a normal same weekday.
func (d Desk) Today(ctx context.Context, q query.Question) (*Today, error) {
	now := d.Now(q.Sites)
	day := model.Date(now)
	q = on(q, day)
	q.Interval = query.FiveMinutes
	var current *query.Timeline
	past := make([]pastDay, NormalWeeks)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { current, err = d.Timeline(ctx, q); return err })
	for i := range past {
		group.Go(func() (err error) { past[i], err = d.pastDay(ctx, q, day-model.Day(7*(i+1))); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	past = slices.DeleteFunc(past, func(day pastDay) bool { return len(day) == 0 })
	return compareDays(current, past, model.Calendar{Zone: now.Location()}, day), nil
}

func (d Desk) pastDay(ctx context.Context, q query.Question, day model.Day) (pastDay, error) {
	timeline, err := d.Views(ctx, on(q, day))
	if model.CodeOf(err) == model.Invalid { // past retention; any other fault in q fails today's question too
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	views := pastDay{}
	for _, point := range timeline.Rows {
		if point.PageViews > 0 {
			views[onTheClock(point.Time.In(q.Sites[0].Calendar().Zone), day)] = point.PageViews
		}
	}
	return views, nil
}

func compareDays(current *query.Timeline, past []pastDay, calendar model.Calendar, day model.Day) *Today {
	today := &Today{Summary: current.Summary, NormalDays: len(past)}
	views := map[int64]int64{}
	for _, point := range current.Rows {
		views[point.Time.UnixMilli()] = point.PageViews
	}
	soFar, end := make([]float64, len(past)), max(calendar.Start(day+1), current.To.UnixMilli())
	for start := current.From; start.UnixMilli() < end; start = start.Add(TodayStep) {
		var sum int64
		normal := make([]float64, len(past))
		for at := start; at.Before(start.Add(TodayStep)); at = at.Add(slot) {
			sum += views[at.UnixMilli()]
			counted := min(1, max(0, float64(current.CompleteThrough.Sub(at))/float64(slot)))
			for i, then := range past {
				views := float64(then[onTheClock(at.In(calendar.Zone), day)])
				normal[i] += views
				soFar[i] += views * counted
			}
		}
		point := TodayPoint{Time: start.In(calendar.Zone), Normal: median(normal)}
		if sum > 0 || start.Before(current.CompleteThrough) {
			point.PageViews = &sum
		}
		today.Rows = append(today.Rows, point)
	}
	today.NormalSoFar = median(soFar)
	return today
}

func median(values []float64) int64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return int64(math.Round((values[(len(values)-1)/2] + values[len(values)/2]) / 2))
}
