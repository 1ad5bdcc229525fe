package query

import (
	"regexp"
	"strconv"
	"time"

	"byline/internal/ledger"
	"byline/internal/model"
)

const defaultDays = 7

// span is a half-open range of milliseconds.
type span struct{ from, to int64 }

var (
	spanBack  = regexp.MustCompile(`^(\d{1,5})([smhdw])$`)
	spanUnits = map[string]int64{"s": 1000, "m": 60_000, "h": model.HourMillis, "d": model.DayMillis, "w": 7 * model.DayMillis}
)

// instant reads one end of a range. A date stands for its start, or for its end.
func instant(name, text string, end bool, now int64, calendar model.Calendar) (millis int64, isDate bool, err error) {
	if parts := spanBack.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseInt(parts[1], 10, 64) // the pattern allows only digits
		return now - count*spanUnits[parts[2]], false, nil
	}
	if start, finish, err := calendar.Bounds(name, text); err == nil && end {
		return finish, start != finish, nil
	} else if err == nil {
		return start, start != finish, nil
	}
	return 0, false, model.Errorf(model.Invalid, "%s %q is not a date (2027-01-31), an RFC 3339 instant or a span such as 30m, 24h or 7d", name, text)
}

// asked returns the question's range on one site's calendar. It starts no earlier than kept.
func (q Question) asked(now int64, calendar model.Calendar, kept int64) (s span, err error) {
	s.to = calendar.Start(calendar.DayOf(now) + 1)
	if q.To != "" {
		if s.to, _, err = instant("to", q.To, true, now, calendar); err != nil {
			return s, err
		}
	}
	s.from = min(max(calendar.Start(calendar.DayOf(s.to-1)-defaultDays+1), kept), s.to-1)
	if q.From != "" {
		var isDate bool
		if s.from, isDate, err = instant("from", q.From, false, now, calendar); err != nil {
			return s, err
		}
		if !isDate && q.To == "" {
			s.to = now + 1
		}
	}
	switch {
	case s.from >= s.to:
		return s, model.Errorf(model.Invalid, "the range is empty: from (%s) must be before to (%s)", stamp(calendar, s.from), stamp(calendar, s.to))
	case s.to > now+100*365*model.DayMillis:
		return s, model.Errorf(model.Invalid, "to is more than 100 years ahead")
	case s.from < kept:
		return s, model.Errorf(model.Invalid, "the range is past the customer's retention: nothing is kept before %s", stamp(calendar, kept))
	}
	return s, nil
}

func stamp(calendar model.Calendar, millis int64) string {
	return calendar.Time(millis).Format(time.RFC3339)
}

// published returns the range of publication dates, or the zero span if the question has none.
func (q Question) published(now int64, calendar model.Calendar) (s span, err error) {
	if q.PubFrom == "" && q.PubTo == "" {
		return s, nil
	}
	const forEver = 1 << 50
	s = span{-forEver, forEver}
	if q.PubFrom != "" {
		s.from, _, err = instant("pub_from", q.PubFrom, false, now, calendar)
	}
	if q.PubTo != "" && err == nil {
		s.to, _, err = instant("pub_to", q.PubTo, true, now, calendar)
	}
	if err == nil && s.from >= s.to {
		err = model.Errorf(model.Invalid, "pub_from must be before pub_to")
	}
	return s, err
}

// widened moves each end out to the finest grain that is still kept there.
func (s span) widened(edges ledger.Edges, calendar model.Calendar) span {
	switch {
	case s.from < edges.SlotsFrom:
		s.from = calendar.Start(calendar.DayOf(s.from))
	case s.from < edges.RawFrom:
		s.from = model.Floor(s.from, model.SlotMillis)
	}
	switch {
	case s.to < edges.SlotsFrom:
		s.to = calendar.Start(calendar.DayOf(s.to-1) + 1)
	case s.to < edges.RawFrom:
		s.to = model.Ceil(s.to, model.SlotMillis)
	}
	return s
}
