package model

import (
	"sync"
	"time"
	_ "time/tzdata" // reports must not depend on the host having a zone database
)

// Lengths in milliseconds, the unit of event times.
const (
	SlotMillis = 5 * 60 * 1000
	HourMillis = 12 * SlotMillis
	DayMillis  = 24 * HourMillis
)

// Day numbers a date: 0 is 1 January 1970.
type Day int

// UTCDay returns the UTC date of an instant.
func UTCDay(millis int64) Day { return Day(Floor(millis, DayMillis) / DayMillis) }

// Date returns the Day that t's own clock shows.
func Date(t time.Time) Day {
	_, offset := t.Zone()
	return UTCDay(t.UnixMilli() + int64(offset)*1000)
}

// UTC returns the instant at which the date begins in UTC.
func (d Day) UTC() time.Time { return time.UnixMilli(int64(d) * DayMillis).UTC() }

func (d Day) String() string { return d.UTC().Format(time.DateOnly) }

// Floor rounds down to a multiple of step.
func Floor(millis, step int64) int64 { return millis - ((millis%step)+step)%step }

// Ceil rounds up to a multiple of step.
func Ceil(millis, step int64) int64 { return Floor(millis+step-1, step) }

// Calendar cuts time into the local days of one zone. Every day begins on a 5-minute boundary.
type Calendar struct{ Zone *time.Location }

var zones sync.Map // name -> *time.Location; loading one parses a file

// NewCalendar returns the calendar of an IANA zone.
func NewCalendar(name string) (Calendar, error) {
	if zone, ok := zones.Load(name); ok {
		return Calendar{zone.(*time.Location)}, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return Calendar{}, Errorf(Invalid, "unknown time zone %q: use an IANA name such as Europe/Berlin", name)
	}
	zones.Store(name, zone)
	return Calendar{zone}, nil
}

// Time returns an instant on the local clock.
func (c Calendar) Time(millis int64) time.Time { return time.UnixMilli(millis).In(c.Zone) }

// Start returns the first instant of a day. Where clocks change at midnight, that time is missing
// or comes twice, and time.Date may pick either side.
func (c Calendar) Start(day Day) int64 {
	year, month, date := day.UTC().Date()
	start := Floor(time.Date(year, month, date, 0, 0, 0, 0, c.Zone).UnixMilli(), SlotMillis)
	for Date(c.Time(start)) < day {
		start += SlotMillis
	}
	for Date(c.Time(start-1)) >= day {
		start -= SlotMillis
	}
	return start
}

// DayOf returns the day whose span, from its Start to the next, holds the instant.
func (c Calendar) DayOf(millis int64) Day {
	day := Date(c.Time(millis))
	if millis >= c.Start(day+1) { // clocks were put back across midnight
		return day + 1
	}
	return day
}

// HourStart returns the start of the hour that holds the instant, counting from the start of its day.
func (c Calendar) HourStart(millis int64) int64 {
	start := c.Start(c.DayOf(millis))
	return start + Floor(millis-start, HourMillis)
}
