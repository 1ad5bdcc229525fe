package chart

import (
	"strconv"
	"time"

	"byline/internal/model"
)

const (
	maxLevels = 4 // above zero
	maxTicks  = 8
)

// levels returns the top of the scale, and round values up to it.
func levels(most int64, seconds bool) (top int64, marks []Mark) {
	unit, suffix := int64(1), ""
	switch {
	case !seconds:
	case most > 2*3600:
		unit, suffix = 3600, "h"
	case most > 2*60:
		unit, suffix = 60, "m"
	default:
		suffix = "s"
	}
	step := roundStep((most + unit*maxLevels - 1) / (unit * maxLevels))
	count := max(1, (most+unit*step-1)/(unit*step))
	for i := range count + 1 {
		marks = append(marks, Mark{percent(Size - Size*float64(i)/float64(count)), short(i*step) + suffix})
	}
	return count * step * unit, marks
}

// roundStep returns the first of 1, 2, 5, 10, 20, 25, 50, 100 and so on that is at least least.
func roundStep(least int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, step := range []int64{scale, 2 * scale, 5 * scale / 2, 5 * scale} {
			if step >= least {
				return step
			}
		}
	}
}

func short(value int64) string {
	scaled, suffix := float64(value), ""
	for _, next := range []string{"k", "M", "B"} {
		if scaled >= 1000 {
			scaled, suffix = scaled/1000, next
		}
	}
	return strconv.FormatFloat(scaled, 'f', -1, 32) + suffix
}

// A rhythm numbers the stretches of time at whose starts it puts a label.
type rhythm struct {
	stretch func(time.Time) int
	layout  string
}

func minutes(n int) rhythm {
	return rhythm{func(t time.Time) int { return (int(model.Date(t))*1440 + t.Hour()*60 + t.Minute()) / n }, "15:04"}
}

func days(n int, layout string) rhythm {
	const toMonday = 3 // day 0 was a Thursday
	return rhythm{func(t time.Time) int { return (int(model.Date(t)) + toMonday) / n }, layout}
}

func months(n int, layout string) rhythm {
	return rhythm{func(t time.Time) int { return (t.Year()*12 + int(t.Month()) - 1) / n }, layout}
}

var rhythms = []rhythm{
	minutes(10), minutes(30), minutes(60), minutes(180), minutes(360),
	days(1, "Mon 2 Jan"), days(2, "2 Jan"), days(7, "2 Jan"), days(14, "2 Jan"),
	months(1, "Jan 2006"), months(2, "Jan 2006"), months(6, "Jan 2006"), months(12, "2006"), months(60, "2006"),
}

// ticks labels the time axis in the quickest rhythm that leaves room. Buckets of a day or more get no times of day.
func ticks(points []Point, x func(int) float64) (marks []Mark) {
	daily := len(points) == 1 || len(points) > 1 && points[1].Time.Sub(points[0].Time) > 12*time.Hour
	for _, rhythm := range rhythms {
		if daily && rhythm.layout == "15:04" {
			continue
		}
		marks = marks[:0]
		for i, point := range points {
			previous := point.Time.Add(-time.Nanosecond)
			if i > 0 {
				previous = points[i-1].Time
			}
			if rhythm.stretch(point.Time) > rhythm.stretch(previous) {
				marks = append(marks, Mark{x(i), point.Time.Format(rhythm.layout)})
			}
		}
		if len(marks) <= maxTicks {
			break
		}
	}
	return marks
}
