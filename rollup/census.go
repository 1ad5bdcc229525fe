package rollup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// The engine lists a field's first keys exactly, whatever the number of shards, and in bounded memory.
const censusKeys = 2000

// census sums up documents, which have no source to compare: for each grain, the documents and the metrics
// of each kind, and the documents under each of every thing's first keys. Absent means zero.
type census map[fact]int64

type fact struct {
	grain   layout.Grain
	subject string // a kind, or keysOf and a field
	name    string // a metric, "documents", or a key
}

const documentCount, keysOf = "documents", "keys of "

func (c census) add(f fact, n int64) {
	if n != 0 {
		c[f] += n
	}
}

// difference names one figure that differs. It leaves keys out, as they are users' text.
func (c census) difference(found census) string {
	var differences []string
	for _, facts := range []census{c, found} {
		for f := range facts {
			switch {
			case c[f] == found[f]:
			case strings.HasPrefix(f.subject, keysOf):
				differences = append(differences, fmt.Sprintf("the %s differed in the %s documents", f.subject, f.grain))
			default:
				differences = append(differences, fmt.Sprintf("%s/%s had %d %s, and the archive %d", f.grain, f.subject, found[f], f.name, c[f]))
			}
		}
	}
	return slices.Min(differences)
}

var censusFields = func() (fields []string) {
	for _, thing := range model.Things {
		fields = append(fields, layout.Field(thing))
	}
	return fields
}()

// censusTaker counts documents as the engine would.
type censusTaker struct {
	parser  fastjson.Parser
	figures census
	keys    map[fact]map[string]int64 // by a fact with no name
}

func newCensusTaker() *censusTaker {
	return &censusTaker{figures: census{}, keys: map[fact]map[string]int64{}}
}

func (t *censusTaker) count(grain layout.Grain, text []byte) error {
	document, err := t.parser.ParseBytes(text)
	if err != nil {
		return err
	}
	at := func(field string) *fastjson.Value { return document.Get(strings.Split(field, ".")...) }
	for _, scope := range texts(at(layout.ScopeField)) {
		_, kind, _ := strings.CutLast(scope, "/")
		t.figures.add(fact{grain, kind, documentCount}, 1)
		for _, metric := range model.Metrics {
			t.figures.add(fact{grain, kind, string(metric)}, at(layout.MetricField(layout.AllReaders, metric)).GetInt64())
		}
	}
	for _, field := range censusFields {
		of := fact{grain: grain, subject: keysOf + field}
		for _, key := range texts(at(field)) {
			if t.keys[of] == nil {
				t.keys[of] = map[string]int64{}
			}
			t.keys[of][key]++
		}
	}
	return nil
}

// texts returns a field's one value, or its several.
func texts(field *fastjson.Value) (values []string) {
	if text := field.GetStringBytes(); text != nil {
		return []string{string(text)}
	}
	for _, item := range field.GetArray() {
		values = append(values, string(item.GetStringBytes()))
	}
	return values
}

func (t *censusTaker) finish() census {
	for f, documents := range t.keys {
		for _, f.name = range slices.Sorted(maps.Keys(documents))[:min(censusKeys, len(documents))] {
			t.figures.add(f, documents[f.name])
		}
	}
	return t.figures
}

// survey returns the census of what the indices hold.
func (s *Site) survey(ctx context.Context, progress *ledger.Progress, stretches map[layout.Grain]bucket) (census, error) {
	found := census{}
	for grain, stretch := range stretches {
		var aliases []string
		for start := model.Floor(stretch.from, model.HourMillis); start < stretch.to; start += model.HourMillis {
			period := layout.PeriodOf(grain, start, stretch.day)
			if token, used := progress.Indices[period]; used {
				aliases = append(aliases, layout.IndexOf(progress.Generation, period).Alias(s.Indices.Prefix, token))
			}
		}
		if aliases == nil {
			continue
		}
		results, err := s.Indices.Search(ctx, engine.Search{Indices: slices.Compact(aliases), Body: censusSearch(progress.Generation, stretch), NoCache: true})
		if err != nil {
			return nil, err
		}
		if err := found.read(grain, results[0].Aggregations); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func censusSearch(generation model.Generation, stretch bucket) engine.Object {
	sums, aggregations := engine.Object{}, engine.Object{}
	for _, metric := range model.Metrics {
		sums[string(metric)] = engine.Object{"sum": engine.Object{"field": layout.MetricField(layout.AllReaders, metric)}}
	}
	for _, projection := range layout.Projections {
		scope := layout.Scope(generation.ID, stretch.grain, projection.Kind)
		aggregations[projection.Kind] = engine.Object{"filter": engine.Object{"term": engine.Object{layout.ScopeField: scope}}, "aggs": sums}
	}
	for _, field := range censusFields {
		aggregations[keysOf+field] = engine.Object{"terms": engine.Object{"field": field, "size": censusKeys, "order": engine.Object{"_key": "asc"}}}
	}
	return engine.Object{"size": 0, "aggs": aggregations, "query": engine.Object{"bool": engine.Object{"filter": []engine.Object{
		{"prefix": engine.Object{layout.ScopeField: layout.Scope(generation.ID, stretch.grain, "")}},
		{"range": engine.Object{layout.TimeField: engine.Object{"gte": stretch.from, "lt": stretch.to}}},
	}}}}
}

func (c census) read(grain layout.Grain, aggregations *fastjson.Value) (err error) {
	aggregations.GetObject().Visit(func(name []byte, aggregation *fastjson.Value) {
		subject := string(name)
		c.add(fact{grain, subject, documentCount}, aggregation.GetInt64("doc_count"))
		for _, metric := range model.Metrics {
			if sum := aggregation.Get(string(metric), "value"); sum != nil {
				n, failure := engine.Count(sum)
				c.add(fact{grain, subject, string(metric)}, n)
				err = cmp.Or(err, failure)
			}
		}
		for _, key := range aggregation.GetArray("buckets") {
			c.add(fact{grain, subject, string(key.GetStringBytes("key"))}, key.GetInt64("doc_count"))
		}
	})
	return err
}
