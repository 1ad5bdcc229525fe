package rollup

import (
	"cmp"
	"slices"

	"byline/internal/archive"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// Slots this close are read as one run, as each run costs a read of the blocks that overlap it.
const widestGap = 24

// dayBuild brings one local day's documents up to date, at every grain.
type dayBuild struct {
	*build
	bucket // the whole day
	dirt   ledger.Dirt
	sheet  *sheet
}

func (b *build) buildDay(day model.Day, dirt ledger.Dirt) error {
	d := &dayBuild{build: b, bucket: bucket{layout.Day, b.calendar.Start(day), b.calendar.Start(day + 1), day}, dirt: dirt}
	if dirt.Suspect {
		if err := d.clear(); err != nil {
			return err
		}
	}
	sealed := d.to <= b.sealing.Day
	needed := dirt.Slots.Union(dirt.Raw)
	for _, hour := range d.dirtyHours() {
		needed = needed.Union(ledger.SlotsOf(hour.from, hour.to))
	}
	if sealed || len(dirt.Pages) > 0 {
		needed = ledger.SlotsOf(d.from, d.to)
	}
	if err := d.read(needed); err != nil {
		return err
	}
	var slots []bucket
	for slot := range ledger.Within(d.dirt.Slots, b.sealing.SlotsFrom, b.sealing.Slot).All() {
		slots = append(slots, bucket{layout.Slot, ledger.SlotStart(slot), ledger.SlotStart(slot + 1), day})
	}
	if err := cmp.Or(d.write(slots), d.write(d.dirtyHours())); err != nil || !sealed {
		return err
	}
	return d.write([]bucket{d.bucket})
}

// dirtyHours returns the sealed hours that have changed, or that this build seals.
func (d *dayBuild) dirtyHours() (hours []bucket) {
	for from := d.from; from < d.to && d.to > d.sealing.SlotsFrom; from += model.HourMillis {
		to := min(from+model.HourMillis, d.to)
		if to <= d.sealing.Hour && (to > d.sealed.Hour || d.dirt.Slots.Overlaps(ledger.SlotOf(from), ledger.SlotOf(to-1))) {
			hours = append(hours, bucket{layout.Hour, from, to, d.day})
		}
	}
	return hours
}

// read fills the sheet, and writes the raw documents on the way.
func (d *dayBuild) read(slots model.Runs) error {
	d.sheet = d.newSheet(d.generation, d.from, d.to)
	d.sheet.changed = d.dirt.Pages
	raw := d.raw(d.calendar, d.ledger.Stamp())
	dirtyRaw := func(event *model.Event) bool { return d.dirt.Raw.Has(ledger.SlotOf(event.Millis)) }
	take := func(window archive.Window) error {
		placed, err := d.sheet.add(d.ctx, window.Events)
		for i := 0; i < len(placed) && err == nil; i++ {
			if placed[i] == notCounted {
				continue
			}
			event, in := &window.Events[i], &d.sheet.cells[placed[i]]
			changed := d.sheet.pages[in.page].changed
			if changed {
				d.dirt.Slots = d.dirt.Slots.With(int(in.slot), int(in.slot))
			}
			if event.Millis >= d.sealing.RawFrom && (changed || dirtyRaw(event)) {
				err = raw.write(event, d.sheet, in)
			}
		}
		for i := 0; i < len(window.Erased) && err == nil; i++ {
			if event := &window.Erased[i]; event.Millis >= d.sealing.RawFrom && dirtyRaw(event) {
				err = raw.erase(event)
			}
		}
		return err
	}
	for _, run := range slots.Bridged(widestGap) {
		if err := d.archive.Scan(d.ctx, ledger.SlotStart(run[0]), ledger.SlotStart(run[1]+1), take); err != nil {
			return err
		}
	}
	return nil
}

// write replaces the documents of buckets of one grain, in time order.
func (d *dayBuild) write(buckets []bucket) error {
	if len(buckets) == 0 {
		return nil
	}
	grain := buckets[0].grain
	stored, err := d.manifests(grain, d.day, ledger.SlotOf(buckets[0].from), ledger.SlotOf(buckets[len(buckets)-1].from))
	if err != nil {
		return err
	}
	p := projector{sheet: d.sheet, generation: d.generation, thin: d.thin}
	for _, p.bucket = range buckets {
		number, cells := ledger.SlotOf(p.from), d.sheet.between(p.from, p.to)
		// Nobody reads the hours of a sealed day. Those that exist are kept true, for erasure's sake.
		wanted := len(cells) > 0 && (grain != layout.Hour || d.to > d.sealing.Day)
		if !wanted && stored.rows[bucketKey(number)] == nil {
			continue
		}
		err := d.replace(stored, grain, number, layout.PeriodOf(grain, p.from, d.day), d.dirt.Suspect, func(r *rewrite) error {
			p.put = r.put
			return p.project(cells)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clear deletes the day's documents, whoever wrote them. It spares the live tail, which never ends.
func (d *dayBuild) clear() error {
	during := engine.Object{"range": engine.Object{layout.TimeField: engine.Object{"gte": d.from, "lt": min(d.to, d.sealing.Slot)}}}
	return d.purge(d.ctx, d.generation, during, func(period layout.Period) bool {
		from, to := period.Span()
		return slices.Contains([]layout.Grain{layout.Raw, layout.Slot}, period.Grain()) && from.UnixMilli() < d.to && to.UnixMilli() > d.from ||
			period == layout.PeriodOf(layout.Day, 0, d.day)
	})
}
