package wire

import "byline/internal/model"

// Delivery appends a log record.
func (w *Writer) Delivery(d *model.Delivery) {
	w.Int(d.Received)
	w.Events(d.Events)
	w.Len(len(d.Descriptions))
	for i := range d.Descriptions {
		description := &d.Descriptions[i]
		w.Text(description.URL)
		w.Len(int(description.Trust))
		w.Int(description.Millis)
		w.Metas(&description.Metas)
	}
	w.Len(len(d.Erasures))
	for _, erasure := range d.Erasures {
		w.Hash(erasure.Visitor)
		w.Int(erasure.Through)
		w.Text(erasure.Origin)
	}
	if d.Hurry {
		w.Len(1)
	} else {
		w.Len(0)
	}
}

// Delivery reads a log record, and adds it to d.
func (r *Reader) Delivery(d *model.Delivery) {
	if received := r.Int(); d.Received == 0 || received < d.Received {
		d.Received = received
	}
	d.Events = r.Events(d.Events)
	for range r.Len() {
		d.Descriptions = append(d.Descriptions, model.Description{URL: r.Text(), Trust: model.Trust(r.Uint()), Millis: r.Int(), Metas: r.Metas()})
	}
	for range r.Len() {
		d.Erasures = append(d.Erasures, model.Erasure{Visitor: r.Hash(), Through: r.Int(), Origin: r.Text()})
	}
	d.Hurry = r.Uint() == 1 || d.Hurry
}
