package query

import (
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"byline/internal/layout"
	"byline/internal/model"
)

// Lists should be long enough to leave out at most these shares of the last place's value:
// of a key that one list has, and of a key that none has.
const cutOffShare, unseenShare = 0.25, 0.8

// hint is what would best have proved a ranking. It changes how fast the next like one is, never its rows.
type hint struct {
	threshold float64
	length    int
	broad     bool
}

func (s *survey) recall() {
	lengthClass := bits.Len64(uint64(s.frames[0].to-s.frames[0].from) / model.HourMillis)
	s.identity = xxh3.HashString(fmt.Sprint(s.frames[0].Serving, len(s.frames), s.thing, s.metric, s.filters, s.places(), lengthClass))
	known, ok := s.hints.Get(s.identity)
	if !ok {
		s.length = s.firstLength()
		s.broad = s.suitsOverview()
	} else if s.length, s.broad = known.length, known.broad; s.thresholds != (thresholds{}) {
		s.thresholds.daily = known.threshold
	}
}

// firstLength guesses on the long side. Every list's cut-off loosens every bound, so those of many months
// must each hold about all the articles that were new in theirs.
func (s *survey) firstLength() int {
	const eventsPerArticle = 200
	var (
		events float64
		months int
	)
	for _, p := range s.whole {
		if events += p.events; p.grain == layout.Day {
			months = max(months, len(p.aliases))
		}
	}
	if !s.manyKeys() {
		return s.shortest
	}
	return max(min(4*s.shortest, longestList), s.shortest, min(int(events)/max(1, months)/eventsPerArticle, s.shortest*months*months, longestList))
}

// remember keeps the shortest length at which the last lists would have done well, or else a longer one.
func (s *survey) remember(last int64) {
	if s.broad {
		s.hints.Add(s.identity, hint{length: s.length, broad: float64(last) >= broadShare*float64(s.unfilteredLast)})
		return
	}
	var lists [][]reply
	for _, list := range s.lists {
		lists = append(lists, list.reply.buckets())
	}
	suits := func(length int) bool {
		var all, largest int64
		for i, entries := range lists {
			if length < len(entries) || s.lists[i].reply.truncated() {
				cutOff := entries[min(length, len(entries))-1].metric("sum")
				all, largest = all+cutOff, max(largest, cutOff)
			}
		}
		return float64(all-largest) <= cutOffShare*float64(last) && float64(all+s.thresholds.hidden()) <= unseenShare*float64(last)
	}
	length := s.shortest
	for length <= s.length && length*3/2 <= longestList && !suits(length) {
		length = length * 3 / 2
	}
	s.hints.Add(s.identity, hint{threshold: s.thresholds.suiting(last), length: length})
}

// widen prepares another run, after one that proved nothing. It loosens whichever hid more.
func (s *survey) widen(last int64, unseen *candidate) {
	if s.broad {
		s.broad = false
		return
	}
	hidden := s.thresholds.hidden()
	if s.thresholds.daily = min(s.thresholds.suiting(last), s.thresholds.daily); 2*s.thresholds.hidden() > hidden && 2*hidden > unseen.upper {
		s.thresholds.daily /= 2
	}
	if 2*hidden <= unseen.upper || hidden == 0 {
		s.length *= 5
	}
}
