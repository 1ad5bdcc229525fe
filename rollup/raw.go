package rollup

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// rawWriter writes the documents of single events. They need no manifest, as the archive lists them.
type rawWriter struct {
	*output
	calendar model.Calendar
	scope    string
	version  int64

	document document
	// Of the last event.
	slot   int
	day    model.Day
	period layout.Period
}

func (o *output) raw(calendar model.Calendar, version int64) *rawWriter {
	return &rawWriter{output: o, calendar: calendar, version: version, scope: scopeFields(o.generation, layout.Raw, nil, layout.DetailProjection.Kind)}
}

// write takes an event, and the cell of a sheet that it counts in.
func (w *rawWriter) write(event *model.Event, s *sheet, in *cell) error {
	w.locate(event)
	counted, _ := countsOf(event)
	w.document.begin(event.Millis, w.day, w.scope, s.pages[in.page].article.fields, s.traits[in.traits].fields)
	if in.visitor != noVisitor {
		w.document.visitors([]int64{in.visitor}, 1)
	}
	w.document.metrics(counted, nil)
	return w.send(event, w.document.end())
}

func (w *rawWriter) erase(event *model.Event) error {
	w.locate(event)
	return w.send(event, w.void)
}

func (w *rawWriter) locate(event *model.Event) {
	if slot := ledger.SlotOf(event.Millis); slot != w.slot {
		w.slot, w.day, w.period = slot, w.calendar.DayOf(event.Millis), layout.PeriodOf(layout.Raw, event.Millis, 0)
	}
}

func (w *rawWriter) send(event *model.Event, document []byte) error {
	var identity [16]byte
	binary.LittleEndian.PutUint64(identity[:], uint64(event.Millis))
	binary.LittleEndian.PutUint64(identity[8:], event.Key)
	prefix := idPrefix(layout.Raw, int(event.Millis%model.HourMillis)) // an index holds one hour
	if w.put(w.period, prefix, xxh3.HashSeed(identity[:], w.seed), w.version, document) {
		return w.flush()
	}
	return nil
}
