package ledger

import (
	"cmp"
	"slices"

	"byline/internal/model"
)

// Past this many changed pages, a day is recomputed whole, which keeps the head small.
const maxDirtyPages = 64

// Dirt says which of a local day's documents do not reflect the archive. Its slices are never changed.
type Dirt struct {
	// Slots need their rollups at every grain, once sealed. Raw needs its raw documents.
	Slots model.Runs `json:"slots,omitempty"`
	Raw   model.Runs `json:"raw,omitempty"`
	// Pages are hashes of pages whose metadata changed. Wherever they were read is dirty at every grain.
	Pages []uint64 `json:"pages,omitempty"`

	// Stale is the version since which reports on this day are behind. It is 0 while raw documents
	// serve all that is dirty.
	Stale int64 `json:"stale,omitempty"`
	// Received is when the oldest event that reports lack was acknowledged.
	Received int64 `json:"received,omitempty"`
	// Missing means that documents were lost or never built, so the day cannot be reported at all.
	Missing bool `json:"missing,omitempty"`
	// Suspect means that the documents are not what was written, so all are replaced.
	Suspect bool `json:"suspect,omitempty"`
	// Damage is why the last build could not read the day's blocks.
	Damage string `json:"damage,omitempty"`
	// Changed is the version of the latest change.
	Changed int64 `json:"changed,omitempty"`
}

// Merge returns all that is dirty in either.
func (d Dirt) Merge(o Dirt) Dirt {
	merged := Dirt{
		Slots: d.Slots.Union(o.Slots), Raw: d.Raw.Union(o.Raw), Pages: d.Pages,
		Stale: earliest(d.Stale, o.Stale), Received: earliest(d.Received, o.Received),
		Missing: d.Missing || o.Missing, Suspect: d.Suspect || o.Suspect, Changed: max(d.Changed, o.Changed),
	}
	if merged.Damage = o.Damage; !o.Suspect { // a repair gets a fresh try
		merged.Damage = cmp.Or(o.Damage, d.Damage)
	}
	if len(o.Pages) > 0 {
		merged.Pages = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Pages, o.Pages))))
	}
	return merged
}

// earliest ignores zeros.
func earliest(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Within returns the slots that begin in a half-open range.
func Within(slots model.Runs, from, to int64) model.Runs {
	return slots.Between(SlotOf(from), SlotOf(to)-1)
}

// Mark records a change, whose slots may span days. It sets Stale if reports are affected.
func (p *Progress) Mark(version int64, change Dirt) {
	calendar := p.Calendar()
	var days model.Runs
	for _, run := range change.Slots.Union(change.Raw) {
		days = days.With(int(calendar.DayOf(SlotStart(run[0]))), int(calendar.DayOf(SlotStart(run[1]))))
	}
	for day := range days.All() {
		from, to := calendar.Start(model.Day(day)), calendar.Start(model.Day(day+1))
		part := change
		part.Slots, part.Raw = Within(change.Slots, from, to), Within(change.Raw, max(from, p.Sealing.RawFrom), to)
		if part.Slots != nil || part.Raw != nil {
			p.markDay(version, model.Day(day), part)
		}
	}
}

// MarkRemoved records that the events of some slots were erased, or have expired with all before an instant.
func (p *Progress) MarkRemoved(version int64, slots model.Runs, expired int64) {
	p.Mark(version, Dirt{Slots: slots, Raw: slots})
	p.Leftovers = Leftovers{p.Leftovers.Slots.Union(slots), version, max(p.Leftovers.Expired, expired)}
}

// MarkPages records that pages which were read on a UTC day now count differently.
func (p *Progress) MarkPages(version int64, read model.Day, pageHashes []uint64) {
	calendar, start := p.Calendar(), read.UTC().UnixMilli()
	for day := calendar.DayOf(start); day <= calendar.DayOf(start+model.DayMillis-1); day++ {
		p.markDay(version, day, Dirt{Pages: pageHashes})
	}
}

func (p *Progress) markDay(version int64, day model.Day, change Dirt) {
	sealed := change.Slots != nil && SlotStart(change.Slots[0][0]) < p.Sealing.Slot
	if sealed || change.Raw != nil || change.Pages != nil || change.Missing {
		change.Stale, change.Changed = earliest(change.Stale, version), version
	} else {
		change.Received = 0
	}
	dirt := p.Dirty[day].Merge(change)
	from, to := p.Calendar().Start(day), p.Calendar().Start(day+1)
	if onlyDaily := to <= p.Sealing.SlotsFrom; onlyDaily || len(dirt.Pages) > maxDirtyPages {
		dirt.Slots, dirt.Raw, dirt.Pages = SlotsOf(from, to), SlotsOf(max(from, p.Sealing.RawFrom), to), nil
	}
	p.Dirty[day] = dirt
}
