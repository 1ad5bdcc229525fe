package query

import (
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
)

// Lists should be long enough to leave out at most this share of the last place's value.
const cutOffShare = 0.25

// hint is what would best have proved a ranking. It changes how fast the next like one is, never its rows.
type hint struct {
	threshold float64
	length    int
}

func (s *survey) recall() {
	lengthClass := bits.Len64(uint64(s.frames[0].to-s.frames[0].from) / model.HourMillis)
	s.identity = xxh3.HashString(fmt.Sprint(s.frames[0].Serving, len(s.frames), s.thing, s.metric, s.filters, s.places(), lengthClass))
	if known, ok := s.hints.Get(s.identity); ok {
		if s.length = known.length; s.thresholds != (thresholds{}) {
			s.thresholds.daily = known.threshold
		}
	}
}

func (s *survey) remember(sorted []candidate) {
	last, length := s.lowestPlace(sorted), s.shortest
	cutOff := func() (hidden int64) {
		for _, list := range s.lists {
			if entries := list.reply.buckets(); length < len(entries) || list.reply.truncated() {
				hidden += entries[min(length, len(entries))-1].metric("sum")
			}
		}
		return hidden
	}
	for length <= s.length && 2*length <= longestList && float64(cutOff()) > cutOffShare*float64(last) {
		length *= 2
	}
	s.hints.Add(s.identity, hint{s.thresholds.suiting(last), length})
}

// widen prepares another run, after one that proved nothing. It loosens whichever hid more.
func (s *survey) widen(sorted []candidate, unseen *candidate) {
	var last int64
	if len(sorted) >= s.places() {
		last = max(s.lowestPlace(sorted), sorted[s.places()-1].upper/8) // visitors have no lower bound until counted
	}
	hidden := s.thresholds.hidden()
	if s.thresholds.daily = min(s.thresholds.suiting(last), s.thresholds.daily); 2*s.thresholds.hidden() > hidden && 2*hidden > unseen.upper {
		s.thresholds.daily /= 2
	}
	if 2*hidden <= unseen.upper || hidden == 0 {
		s.length *= 5
	}
}
