package query

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
)

// Lists should be long enough to leave out at most these shares of the last place's value:
// of a key that one list has, and of a key that none has.
const cutOffShare, unseenShare = 0.25, 0.8

// hint is what would best have proved a ranking. It changes how fast the next like one is, never its rows.
type hint struct {
	threshold float64
	length    int
	share     float64
}

func (s *survey) recall() {
	lengthClass := bits.Len64(uint64(s.frames[0].to-s.frames[0].from) / model.HourMillis)
	s.identity = xxh3.HashString(fmt.Sprint(s.frames[0].Serving, len(s.frames), s.thing, s.metric, s.filters, s.places(), lengthClass, s.cohorts))
	known, ok := s.hints.Get(s.identity)
	if !ok {
		if s.length = s.firstLength(); s.suitsOverview() {
			s.share = usualShare
		}
	} else if s.length, s.share = known.length, known.share; s.thresholds != (thresholds{}) {
		s.thresholds.daily = known.threshold
	}
}

// firstLength guesses on the long side. Every list's cut-off loosens every bound, so without cohorts
// those of many months must each hold about all the articles that were new in theirs.
func (s *survey) firstLength() int {
	const eventsPerArticle = 200
	if !s.manyKeys() {
		return s.shortest
	}
	months := max(1, s.months())
	articles := int(s.events()) / months / eventsPerArticle
	if s.cohorts {
		articles /= 4
	}
	return max(s.shortest, min(2*s.shortest+articles, s.shortest*months*months, longestList))
}

// remember keeps the shortest length at which the last lists would have done well, or else a longer one.
func (s *survey) remember(last int64) {
	if s.share > 0 {
		next := hint{length: s.length, share: float64(last+1) / float64(s.unfilteredLast+1)}
		if next.share < broadShare {
			next.share = 0
		}
		s.hints.Add(s.identity, next)
		return
	}
	suits := func(length int) bool {
		most, spared := s.leftOut(length)
		return float64(most-slices.Max(append(spared, 0))) <= cutOffShare*float64(last) && float64(most+s.thresholds.hidden()) <= unseenShare*float64(last)
	}
	length := s.shortest
	for length <= s.length && length*3/2 <= longestList && !suits(length) {
		length = length * 3 / 2
	}
	s.hints.Add(s.identity, hint{threshold: s.thresholds.suiting(last), length: length})
}

// widen prepares another run, after one that proved nothing. It loosens whichever hid more.
func (s *survey) widen(last int64, unseen *candidate) {
	if s.share > 0 {
		s.share = 0
		return
	}
	hidden, skipping := s.thresholds.hidden(), s.thresholds.daily > 0
	if s.thresholds.daily = min(s.thresholds.suiting(last), s.thresholds.daily); 2*s.thresholds.hidden() > hidden && 2*hidden > unseen.upper {
		s.thresholds.daily /= 2
	}
	switch {
	case skipping && unseen.upper == 0 && last == 0:
		s.length = s.shortest // the places that are left go to keys with nothing
	case 2*hidden <= unseen.upper:
		s.length *= 5
	}
}
