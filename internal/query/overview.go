package query

import (
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
)

const (
	// Fewer events' details are listed in the time of one more round.
	overviewEvents = 1_000_000
	// Filters that leave the last place less than this share of its value leave too many keys in doubt.
	broadShare = 0.2
	// Filters are first taken to leave this share.
	usualShare = 0.35
)

// suitsOverview reports whether the filters make the survey read many documents, where without them it would read few.
func (s *survey) suitsOverview() bool {
	kind, unfiltered := s.filters.projection(layout.Day, s.thing).Kind, filters{}.projection(layout.Day, s.thing).Kind
	large := kind == layout.DetailProjection.Kind || len(s.frames) > 1 // on small sites, details stand in for the audience
	listed := model.Vocabulary[s.thing] == nil && s.filters.keys[s.thing] == nil && s.length <= longestList
	return large && listed && kind != unfiltered && s.events() > overviewEvents && s.thing != model.Page && !s.narrow()
}

// overview is run for filters that pass much of the traffic. No key has more under them than without,
// so it lists the keys without, and counts the leaders of that list.
func (s *survey) overview(ask ask) (candidates []candidate, unseen *candidate, err error) {
	unfiltered := *s.asking
	unfiltered.filters = filters{}
	if candidates, unseen, err = unfiltered.ranker(s.thing, 0, 4*s.places()).firstSurvey().run(ask); err != nil {
		return nil, nil, err
	}
	s.unfilteredLast = s.lastPlace(candidates)
	slices.SortFunc(candidates, byPromise)
	var leaders []string
	for i, c := range candidates {
		if candidates[i] = (candidate{key: c.key, upper: c.upper, loose: true}); i < s.places() || i < 4*s.places() && float64(c.upper) > 0.9*s.share*float64(s.unfilteredLast) {
			leaders = append(leaders, c.key)
		}
	}
	if !s.count(ask, leaders) {
		return nil, nil, errStopped
	}
	return candidates, unseen, nil
}
