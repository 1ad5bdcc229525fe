package ledger

import (
	"iter"
	"maps"
	"math"
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

// Progress is how far one generation's documents have followed the archive.
type Progress struct {
	Generation model.Generation `json:"generation"`
	// Sealed is what readers rely on. Sealing is the same or later: what a build is about to publish.
	Sealed  Edges `json:"sealed"`
	Sealing Edges `json:"sealing"`
	// Indices hold the generation's documents, each under the alias with this token.
	Indices map[layout.Period]string `json:"indices"`

	// Dirty also has an entry for each day with events that is not sealed yet.
	// Building is what the build under way took from it.
	Dirty    map[model.Day]Dirt `json:"dirty"`
	Building map[model.Day]Dirt `json:"building,omitempty"`
	// DirtyList and BuildingList are the same for the searchable list of pages.
	DirtyList    ListDirt `json:"dirty_list,omitzero"`
	BuildingList ListDirt `json:"building_list,omitzero"`
	// Tail lists the live commits whose raw documents are on their way.
	Tail []TailWrite `json:"tail,omitempty"`

	// Leftovers are documents of removed events that no build will replace.
	Leftovers Leftovers `json:"leftovers,omitzero"`

	// Published is the version at which reports last took in a change.
	Published int64 `json:"published,omitempty"`
	// Thinned is set once any document holds a thinned visitor set.
	Thinned bool `json:"thinned,omitempty"`
	// Rekey is set until the pages' metadata is stored under this generation's page keys too.
	Rekey bool `json:"rekey,omitempty"`
}

// ListDirt says which shards of the page list changed. Stale and Missing are as in Dirt.
type ListDirt struct {
	Shards  uint64 `json:"shards"` // a bit each
	Stale   int64  `json:"stale"`
	Missing bool   `json:"missing,omitempty"`
}

// Merge returns all that is dirty in either.
func (d ListDirt) Merge(o ListDirt) ListDirt {
	return ListDirt{d.Shards | o.Shards, earliest(d.Stale, o.Stale), d.Missing || o.Missing}
}

// Leftovers may outlive their site's retention of a grain, in an index that another site still needs.
type Leftovers struct {
	Slots   model.Runs `json:"slots"`
	Version int64      `json:"version"`
	// Expired is the instant before which the archive has dropped every event.
	Expired int64 `json:"expired,omitempty"`
}

// TailWrite is one live commit.
type TailWrite struct {
	Version  int64      `json:"version"`
	Received int64      `json:"received"`
	Slots    model.Runs `json:"slots"`
}

// NewProgress starts a generation with nothing to build.
func NewProgress(generation model.Generation, edges Edges) *Progress {
	return &Progress{Generation: generation, Sealed: edges, Sealing: edges, Indices: map[layout.Period]string{}, Dirty: map[model.Day]Dirt{}}
}

func (p *Progress) clone() *Progress {
	draft := *p
	draft.Indices, draft.Dirty, draft.Building, draft.Tail = maps.Clone(p.Indices), maps.Clone(p.Dirty), maps.Clone(p.Building), slices.Clone(p.Tail)
	return &draft
}

// Calendar returns the generation's local days.
func (p *Progress) Calendar() model.Calendar { return p.Generation.Calendar() }

// Unbuilt yields the dirt that waits and the dirt being built. A day may come twice.
func (p *Progress) Unbuilt() iter.Seq2[model.Day, Dirt] {
	return func(yield func(model.Day, Dirt) bool) {
		for _, days := range []map[model.Day]Dirt{p.Dirty, p.Building} {
			for day, dirt := range days {
				if !yield(day, dirt) {
					return
				}
			}
		}
	}
}

// Reflects reports whether the documents show every change up to a version.
func (p *Progress) Reflects(version int64) bool {
	oldest := p.DirtyList.Merge(p.BuildingList).Stale
	if len(p.Tail) > 0 {
		oldest = earliest(oldest, p.Tail[0].Version)
	}
	for _, dirt := range p.Unbuilt() {
		oldest = earliest(oldest, dirt.Stale)
	}
	return oldest == 0 || oldest > version
}

// Whole reports whether every day can be reported.
func (p *Progress) Whole() bool {
	for _, dirt := range p.Unbuilt() {
		if dirt.Missing {
			return false
		}
	}
	return !p.DirtyList.Missing && !p.BuildingList.Missing
}

// AbandonBuild puts back what a build took and did not finish.
func (p *Progress) AbandonBuild() {
	for day, dirt := range p.Building {
		p.Dirty[day] = p.Dirty[day].Merge(dirt)
	}
	p.DirtyList = p.DirtyList.Merge(p.BuildingList)
	p.Building, p.BuildingList = nil, ListDirt{}
}

// EndTail settles the live commits from one version to another. Those not written are left to a build.
func (p *Progress) EndTail(first, last int64, written bool) {
	p.Tail = slices.DeleteFunc(p.Tail, func(write TailWrite) bool {
		ended := write.Version >= first && write.Version <= last
		if ended && !written {
			p.Mark(write.Version, Dirt{Raw: write.Slots, Received: write.Received})
		}
		return ended
	})
}

// Adopt records that documents were written to an index. If it is not the one that held the earlier
// documents of its period, those are lost.
func (p *Progress) Adopt(version int64, period layout.Period, token string) {
	if known, used := p.Indices[period]; used && known != token {
		p.Lose(version, period)
	}
	p.Indices[period] = token
}

// Lose records that an index is gone.
func (p *Progress) Lose(version int64, period layout.Period) {
	delete(p.Indices, period)
	p.Published = version
	start, end := period.Span()
	from, to := start.UnixMilli(), end.UnixMilli()
	switch period.Grain() {
	case layout.Pages:
		p.DirtyList = p.DirtyList.Merge(ListDirt{Shards: math.MaxUint64, Stale: version, Missing: true})
	case layout.Raw:
		p.Mark(version, Dirt{Raw: SlotsOf(from, to), Missing: true})
	case layout.Slot:
		p.Mark(version, Dirt{Slots: SlotsOf(max(from, p.Sealing.SlotsFrom), to), Missing: true})
	default:
		calendar := p.Calendar()
		p.Mark(version, Dirt{Slots: SlotsOf(calendar.Start(model.Date(start)), min(calendar.Start(model.Date(end)), p.Sealing.Day)), Missing: true})
	}
}

// Publish makes Sealing what readers rely on, and lets go of the indices that have expired.
func (p *Progress) Publish(version int64) {
	p.Sealed, p.Published = p.Sealing, version
	keptFrom := map[layout.Grain]int64{layout.Raw: p.Sealed.RawFrom, layout.Slot: p.Sealed.SlotsFrom}
	maps.DeleteFunc(p.Indices, func(period layout.Period, _ string) bool {
		from, expires := keptFrom[period.Grain()]
		_, end := period.Span()
		return expires && end.UnixMilli() <= from
	})
}

// Lost returns the periods whose indices are not among those that exist, by token.
func (p *Progress) Lost(existing map[layout.Index]string) (lost []layout.Period) {
	for period, token := range p.Indices {
		if existing[layout.IndexOf(p.Generation, period)] != token {
			lost = append(lost, period)
		}
	}
	return lost
}
