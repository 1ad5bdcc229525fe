package wire

import "byline/internal/model"

// visitTexts lists a visit's strings in their stored order.
func visitTexts(v *model.Visit) [7]*string {
	return [...]*string{&v.URL, &v.Referrer, &v.UserAgent, &v.Device, &v.Country, &v.Segment, &v.Source}
}

// dictionary is a column of repeated values: each distinct one once, then an index for every row.
type dictionary struct {
	index  map[string]int
	values []string
	rows   Writer
	last   int
}

func (d *dictionary) add(value string) {
	if len(d.values) == 0 { // most columns of a small batch have one value, and need no index
		d.values = append(d.values, value)
		d.rows.Len(0)
		return
	}
	if d.values[d.last] != value {
		if d.index == nil {
			d.index = map[string]int{d.values[0]: 0}
		}
		at, known := d.index[value]
		if !known {
			at = len(d.values)
			d.index[value], d.values = at, append(d.values, value)
			d.last = at
			d.rows.Len(0) // a new value is always the next one
			return
		}
		d.last = at
	}
	d.rows.Len(d.last + 1)
}

func (d *dictionary) writeTo(w *Writer) {
	w.Texts(d.values)
	*w = append(*w, d.rows...)
}

func (r *Reader) dictionary(rows int, set func(row int, value string)) {
	values, seen := r.Texts(), 0
	for row := range rows {
		at := r.Below(seen+1) - 1
		if at < 0 {
			at = seen
			seen++
		}
		if at >= len(values) {
			r.fail()
			return
		}
		set(row, values[at])
	}
}

// Events appends events column by column, so that like values lie together and compress well.
func (w *Writer) Events(events []model.Event) {
	var (
		visits   []*model.Visit
		latest   = make(map[uint64]int, len(events)/4) // visitor -> index of their latest visit
		backRefs = make(Writer, 0, 2*len(events))
		actions  dictionary
		texts    [7]dictionary
	)
	for i := range events {
		visit := events[i].Visit
		if at, known := latest[visit.Visitor]; known && (visits[at] == visit || *visits[at] == *visit) {
			backRefs.Len(len(visits) - at)
		} else {
			latest[visit.Visitor], visits = len(visits), append(visits, visit)
			backRefs.Len(0)
		}
		actions.add(events[i].Action)
	}

	w.Len(len(visits))
	for _, visit := range visits {
		w.Hash(visit.Visitor)
		for column, text := range visitTexts(visit) {
			texts[column].add(*text)
		}
	}
	for _, visit := range visits {
		w.Len(int(visit.Familiarity))
	}
	for column := range texts {
		texts[column].writeTo(w)
	}

	w.Len(len(events))
	*w = append(*w, backRefs...)
	actions.writeTo(w)
	var previous model.Event
	for i := range events {
		w.Int(events[i].Millis - previous.Millis)
		previous.Millis = events[i].Millis
	}
	for i := range events {
		w.Int(int64(events[i].Line - previous.Line))
		previous.Line = events[i].Line
	}
	for i := range events {
		flagged := uint64(events[i].EngagedSecs) << 1
		if events[i].Restamped {
			flagged |= 1
		}
		w.Uint(flagged)
	}
	for i := range events {
		w.Hash(events[i].Key)
	}
}

// Events reads events, and appends them to list.
func (r *Reader) Events(list []model.Event) []model.Event {
	visits := make([]model.Visit, r.Len())
	for i := range visits {
		visits[i].Visitor = r.Hash()
	}
	for i := range visits {
		visits[i].Familiarity = model.Familiarity(r.Below(int(model.ReturningReader) + 1))
	}
	for column := range len(visitTexts(&model.Visit{})) {
		r.dictionary(len(visits), func(row int, value string) { *visitTexts(&visits[row])[column] = value })
	}

	before, seen := len(list), 0
	list = append(list, make([]model.Event, r.Len())...)
	events := list[before:]
	for i := range events {
		at := seen - r.Below(seen+1)
		if at >= len(visits) {
			r.fail()
			return list[:before]
		}
		events[i].Visit, seen = &visits[at], max(seen, at+1)
	}
	r.dictionary(len(events), func(row int, value string) { events[row].Action = value })
	var millis, line int64
	for i := range events {
		millis += r.Int()
		events[i].Millis = millis
	}
	for i := range events {
		line += r.Int()
		events[i].Line = uint64(line)
	}
	for i := range events {
		flagged := r.Uint()
		events[i].EngagedSecs, events[i].Restamped = uint32(flagged>>1), flagged&1 == 1
	}
	for i := range events {
		events[i].Key = r.Hash()
	}
	return list
}
