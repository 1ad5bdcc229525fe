package ledger

import (
	"time"

	"byline/internal/model"
)

// Buckets are sealed this long after they end, by when nearly all of their events have arrived.
const (
	slotGrace = time.Minute
	dayGrace  = 10 * time.Minute
)

// Retention says how long the finer grains are kept. Daily documents stay as long as the archive.
type Retention struct{ Raw, Slots time.Duration }

// DefaultRetention is what holds without a policy.
var DefaultRetention = Retention{Raw: 48 * time.Hour, Slots: 35 * 24 * time.Hour}

// Edges say which grains can serve which instants. They only move forward.
type Edges struct {
	// Raw and 5-minute documents are kept from these instants on.
	RawFrom   int64 `json:"raw_from"`
	SlotsFrom int64 `json:"slots_from"`
	// Documents of each grain exist before these instants. Hourly ones are relied on only from Day on.
	Slot int64 `json:"slot"`
	Hour int64 `json:"hour"`
	Day  int64 `json:"day"`
}

// EdgesAt returns where the edges belong at a time. A grain never expires before the next one covers it.
func EdgesAt(now time.Time, calendar model.Calendar, retention Retention) Edges {
	dayStart := func(t time.Time) int64 { return calendar.Start(calendar.DayOf(t.UnixMilli())) }
	edges := Edges{Slot: model.Floor(now.Add(-slotGrace).UnixMilli(), model.SlotMillis), Day: dayStart(now.Add(-dayGrace))}
	edges.Hour = calendar.HourStart(edges.Slot)
	edges.RawFrom = min(model.Floor(now.Add(-retention.Raw).UnixMilli(), model.HourMillis), edges.Slot)
	edges.SlotsFrom = min(dayStart(now.Add(-max(retention.Slots, retention.Raw+time.Hour))), edges.Day)
	return edges
}

// Max returns the later of each edge.
func (e Edges) Max(o Edges) Edges {
	return Edges{max(e.RawFrom, o.RawFrom), max(e.SlotsFrom, o.SlotsFrom), max(e.Slot, o.Slot), max(e.Hour, o.Hour), max(e.Day, o.Day)}
}

// SlotOf numbers the 5 minutes that hold an instant.
func SlotOf(millis int64) int { return int(millis / model.SlotMillis) }

// SlotStart returns the first instant of a slot.
func SlotStart(slot int) int64 { return int64(slot) * model.SlotMillis }

// SlotsOf returns the slots that overlap a half-open range.
func SlotsOf(from, to int64) model.Runs {
	if from >= to {
		return nil
	}
	return model.Runs{{SlotOf(from), SlotOf(to - 1)}}
}
