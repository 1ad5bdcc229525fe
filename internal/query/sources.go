package query

import (
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

// With fewer months, or fewer events in each, lists are short without cohorts.
const cohortMonths, cohortEvents = 3, 20_000

// source is what one list is drawn from.
type source struct {
	parts []part
	// cohort, if set, picks the pages that were published in the index's month, which are young, or else the others.
	// A page is young in one month at most, so those lists' cut-offs do not add up; and the others are read little.
	cohort object
	young  bool
}

// findSources splits the range, as a list from one shard gives the tightest bounds.
func (s *survey) findSources() (sources []source) {
	if len(s.whole) == 0 {
		return nil
	}
	if !s.manyKeys() || s.narrow() {
		return []source{{parts: s.whole}}
	}
	type origin struct {
		alias string
		split bool
	}
	at := map[origin]int{}
	for _, p := range s.whole {
		for _, alias := range p.aliases {
			key := origin{alias, p.coarse() && s.split != layout.AllReaders}
			if _, known := at[key]; !known {
				at[key], sources = len(sources), append(sources, source{})
			}
			sources[at[key]].parts = append(sources[at[key]].parts, part{piece: p.piece, generations: p.generations, aliases: []string{alias}})
		}
	}
	for i := 0; s.cohorts && i < len(at); i++ {
		if whole := sources[i].parts; whole[0].grain == layout.Day {
			young := s.youngIn(layout.PeriodOfAlias(whole[0].aliases[0]))
			sources[i].cohort = noneOf(young)
			sources = append(sources, source{whole, young, true})
		}
	}
	return sources
}

func (s *survey) youngIn(month layout.Period) object {
	from, to := month.Span()
	published := during(layout.PubDateField, span{from.UnixMilli(), to.UnixMilli()})
	if len(s.frames) == 1 {
		return published
	}
	// Sites may give different dates to a page that is not theirs.
	return allOf(published, noneOf(atLeast(layout.HeavyField(s.metric), layout.AlwaysHeavy)))
}

// suitsCohorts reports whether they would pay, and each page has one date of publication in all that is read.
func (s *survey) suitsCohorts() bool {
	months := s.months()
	if s.thing != model.Page || months < cohortMonths || s.events() < float64(months*cohortEvents) {
		return false
	}
	correcting := slices.ContainsFunc(s.frames, func(f *siteFrame) bool { return f.settling })
	oneOwner := len(s.frames) == 1 || pagesServe(s.unsplit) && mostOwners(s.frames) == 1
	return !correcting && oneOwner
}

// months is how many daily indices the question reads.
func (a *asking) months() (months int) {
	for _, p := range a.whole {
		if p.grain == layout.Day {
			months = max(months, len(p.aliases))
		}
	}
	return months
}

// events estimates how many the range has, whatever the filters.
func (a *asking) events() (events float64) {
	for _, p := range a.whole {
		events += p.events
	}
	return events
}
