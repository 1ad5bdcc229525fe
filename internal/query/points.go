package query

import (
	"slices"
	"sort"

	"byline/internal/layout"
	"byline/internal/model"
)

// Each bucket's visitors take 16 KB in the engine, in each shard.
const pointsPerRound, periodsPerRound = 1500, 16

// grainOf has the intervals whose buckets are those of a grain.
var grainOf = map[Interval]layout.Grain{FiveMinutes: layout.Slot, Hour: layout.Hour, Day: layout.Day}

// emptyPoints returns each bucket with its time, and no figures.
func (x *axis) emptyPoints() []Point {
	points := make([]Point, len(x.edges)-1)
	for i := range points {
		points[i].Time = x.frames[0].calendar.Time(x.instant(x.frames[0], x.edges[i]))
	}
	return points
}

// points fills in a timeline. A bucket that is one document has its visitors stored, and the engine counts the others'.
func (x *axis) points(into *[]Point) task {
	return func(ask ask) error {
		points := x.emptyPoints()
		stored, first, end := x.stored()
		if !x.count(ask, points, slices.Concat(x.periods(0, first), x.periods(end, len(points))), stored) {
			return errStopped
		}
		first, end = len(points), 0
		for _, bucket := range stored.reply.buckets() {
			at, _ := slices.BinarySearch(x.edges, bucket.number("key"))
			points[at].Figures = bucket.figures()
			switch estimate := bucket.metric("estimate"); {
			case points[at].Visitors <= 1:
			case estimate > 0 && bucket.number("doc_count") == 1:
				points[at].Visitors = estimate
			default:
				first, end = min(first, at), max(end, at+1)
			}
		}
		if *into = points; !x.count(ask, points, x.periods(first, end)) {
			return errStopped
		}
		return nil
	}
}

// stored returns the search for the buckets that should each be one document, and which those are. There may be none.
func (x *axis) stored() (s *search, first, end int) {
	grain, suits := grainOf[x.interval]
	several := func(thing model.Thing) bool { return len(x.filters.keys[thing]) != 1 }
	if !suits || len(x.frames) > 1 || slices.ContainsFunc(x.filters.projection(grain).Things, several) {
		return &search{}, 0, 0
	}
	parts := slices.DeleteFunc(x.partsOf(x.edges), func(p part) bool { return p.grain != grain })
	if len(parts) == 0 {
		return &search{}, 0, 0
	}
	bucketAt := func(millis int64) int {
		return sort.Search(len(x.edges), func(i int) bool { return x.instant(x.frames[0], x.edges[i]) >= millis })
	}
	first, end = bucketAt(parts[0].from), bucketAt(parts[0].to)
	figures := sums(model.Metrics...)
	figures["estimate"] = sum(layout.EstimateField)
	return &search{
		step: "timeline", selection: x.filters.selecting(parts, nil),
		aggregation: object{"terms": object{"field": x.field, "size": end - first, "shard_size": end - first}, "aggs": figures},
	}, first, end
}

// periods groups some buckets by the index that they begin in, and returns each group's edges.
// Every shard that is asked answers for every bucket, so each is asked for its own.
func (x *axis) periods(first, end int) (groups [][]int64) {
	periodOf := func(edge int64) layout.Period { return layout.PeriodOf(x.grains[0], edge, model.Day(edge)) }
	for first < end {
		last, period := first+1, periodOf(x.edges[first])
		for last < end && periodOf(x.edges[last]) == period {
			last++
		}
		groups, first = append(groups, x.edges[first:last+1]), last
	}
	return groups
}

// count has the engine work out every figure of some periods' buckets. Other searches may join the first round.
func (x *axis) count(ask ask, points []Point, periods [][]int64, beside ...*search) bool {
	for ; len(periods)+len(beside) > 0; beside = nil {
		var searches []*search
		for asked := 0; len(periods) > 0 && asked < pointsPerRound && len(searches) < periodsPerRound; periods = periods[1:] {
			edges := periods[0]
			asked, searches = asked+len(edges)-1, append(searches, &search{
				step: "timeline", selection: x.filters.selecting(x.partsOf(edges), nil), aggregation: withFigures(x.buckets(edges)),
			})
		}
		if !ask(slices.Concat(searches, beside)) {
			return false
		}
		for _, s := range searches {
			for _, bucket := range s.reply.buckets() {
				at, _ := slices.BinarySearch(x.edges, bucket.number("from"))
				points[at].Figures = bucket.figures()
			}
		}
	}
	return true
}
