package naive

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// span is half-open. A zero end has no bound.
type span struct{ from, to time.Time }

func (s span) holds(t time.Time) bool {
	return !t.Before(s.from) && (s.to.IsZero() || t.Before(s.to))
}

// dateOf returns the date that a zone's clocks show, as midnight UTC.
func dateOf(t time.Time, zone *time.Location) time.Time {
	year, month, date := t.In(zone).Date()
	return time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
}

// dayStart walks to the first instant of a date, as midnight itself may be missing or come twice.
func dayStart(date time.Time, zone *time.Location) time.Time {
	t := date.Add(-15 * time.Hour)
	for dateOf(t, zone).Before(date) {
		t = t.Add(15 * time.Minute)
	}
	return t.In(zone)
}

var lengths = map[string]time.Duration{"instant": time.Millisecond, "minute": time.Minute, "5min": 5 * time.Minute, "hour": time.Hour}

// bucket returns the span of the interval that holds an instant.
func bucket(t time.Time, interval string, zone *time.Location) span {
	date := dateOf(t, zone)
	first, next := date, date.AddDate(0, 0, 1)
	switch interval {
	case "week":
		for first.Weekday() != time.Monday {
			first = first.AddDate(0, 0, -1)
		}
		next = first.AddDate(0, 0, 7)
	case "month":
		first = date.AddDate(0, 0, 1-date.Day())
		next = first.AddDate(0, 1, 0)
	}
	whole := span{dayStart(first, zone), dayStart(next, zone)}
	length, withinDay := lengths[interval]
	if !withinDay {
		return whole
	}
	from := whole.from.Add(t.Sub(whole.from).Truncate(length))
	return span{from, slices.MinFunc([]time.Time{from.Add(length), whole.to}, time.Time.Compare)}
}

// edge is one end of a range, as it was spelled.
type edge struct {
	text  string
	isEnd bool
	now   time.Time
}

// at returns the instant that the edge names in a zone.
func (e edge) at(zone *time.Location) (time.Time, error) {
	if e.text == "" {
		return time.Time{}, nil
	}
	if date, err := time.Parse(time.DateOnly, e.text); err == nil {
		if e.isEnd {
			date = date.AddDate(0, 0, 1)
		}
		return dayStart(date, zone), nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(e.text, "d")); err == nil {
		return e.now.Add(-time.Duration(days) * day), nil
	}
	if back, err := time.ParseDuration(e.text); err == nil {
		return e.now.Add(-back), nil
	}
	return time.Parse(time.RFC3339, e.text)
}

// widened returns the edge in each site's zone, moved outwards to a boundary of a grain.
func (e edge) widened(sites []*Site, grain string) (edges []time.Time, err error) {
	for _, site := range sites {
		t, err := e.at(site.Zone)
		if err != nil {
			return nil, err
		}
		if e.isEnd {
			edges = append(edges, bucket(t.Add(-time.Millisecond), grain, site.Zone).to)
		} else {
			edges = append(edges, bucket(t, grain, site.Zone).from)
		}
	}
	return edges, nil
}

// used returns the edge for each site, given the outermost one that an answer reports.
// It fails if the answer widened more than the default retention allows, or to no grain's boundary.
func (e edge) used(sites []*Site, reported time.Time) ([]time.Time, error) {
	asked, err := e.at(sites[0].Zone)
	if err != nil {
		return nil, err
	}
	grains := []string{"instant", "minute"}
	if age := e.now.Sub(asked); age >= 35*day {
		grains = append(grains, "5min", "day")
	} else if age >= 48*time.Hour {
		grains = append(grains, "5min")
	}
	for _, grain := range grains {
		edges, err := e.widened(sites, grain)
		if err != nil {
			return nil, err
		}
		outermost := slices.MinFunc(edges, time.Time.Compare)
		if e.isEnd {
			outermost = slices.MaxFunc(edges, time.Time.Compare)
		}
		if outermost.Equal(reported) {
			return edges, nil
		}
	}
	return nil, fmt.Errorf("at %s the edge %q became %s, which is not its widening to any of %v",
		e.now.Format(time.RFC3339Nano), e.text, reported.Format(time.RFC3339Nano), grains)
}
