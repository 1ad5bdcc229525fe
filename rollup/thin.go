package rollup

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

const (
	// The smallest ids are read first, and take the sketch out of its sparse mode, where winners collide.
	smallestKept = 4096
	maxFullSet   = registers + smallestKept
)

// thin keeps, in place, the ids that decide the engine's count of any union that holds the set.
func thin(sorted []int64) []int64 {
	least, kept := winners(sorted), sorted[:smallestKept]
	for _, id := range sorted[smallestKept:] {
		if hash := engineHash(id); least[registerOf(hash)] == hash {
			kept = append(kept, id)
		}
	}
	return kept
}

// thinning knows whether the engine counts a thinned set as it does the full one. No engine promises it.
type thinning struct {
	lock           sync.Mutex
	probed, agrees bool
}

func (b *Builder) mayThin(ctx context.Context) (bool, error) {
	b.thinning.lock.Lock()
	defer b.thinning.lock.Unlock()
	if !b.thinning.probed && !b.FullVisitorSets {
		agrees, err := b.probe(ctx)
		if err != nil {
			return false, err
		}
		if b.thinning.probed, b.thinning.agrees = true, agrees; !agrees {
			b.Logger.Warn("this engine counts visitors in an unknown way, so their sets are stored in full: long ranges will be slower")
		}
	}
	return b.thinning.agrees, nil
}

// probe has the engine count one set both ways, in an index of its own.
func (b *Builder) probe(ctx context.Context) (bool, error) {
	index := layout.Index{Version: 1, Namespace: "probe" + model.NewID(), Period: layout.PeriodOf(layout.Day, 0, 0)}
	token, err := b.Indices.Ensure(ctx, index)
	if err != nil {
		return false, err
	}
	defer b.Indices.Delete(context.WithoutCancel(ctx), index) //nolint:errcheck // the tier manager deletes what no site uses
	full := make([]int64, 3*maxFullSet)
	for i := range full {
		full[i] = int64(i) * 7919
	}
	var bulk engine.Bulk
	for day, ids := range [][]int64{full, thin(slices.Clone(full))} {
		var d document
		d.begin(0, model.Day(day))
		d.visitors(ids, len(full))
		bulk.Put([]byte{'a' + byte(day)}, 1, d.end())
	}
	alias := index.Alias(b.Indices.Prefix, token)
	if err := cmp.Or(b.Indices.Write(ctx, alias, &bulk), b.Indices.Refresh(ctx, alias)); err != nil {
		return false, err
	}
	count := engine.Object{"cardinality": engine.Object{"field": layout.VisitorsField, "precision_threshold": layout.PrecisionThreshold}}
	sets := engine.Object{"terms": engine.Object{"field": layout.DayField}, "aggs": engine.Object{"count": count}}
	results, err := b.Indices.Search(ctx, engine.Search{Indices: []string{alias}, Body: engine.Object{"size": 0, "aggs": engine.Object{"sets": sets}}})
	if err != nil {
		return false, err
	}
	counted := results[0].Aggregations.GetArray("sets", "buckets")
	return len(counted) == 2 && counted[0].GetInt("count", "value") > 0 && counted[0].GetInt("count", "value") == counted[1].GetInt("count", "value"), nil
}
