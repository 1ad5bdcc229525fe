package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/naive"
)

const (
	plainPrefix = "plain-"

	bulkDocuments = 5000
	bulksAtOnce   = 3
	// The plain bulk rate only falls as an index grows, so a sample flatters it.
	sampleEvents = 1_500_000
)

type object = map[string]any

// plain is one document an event, on Byline's engine.
type plain struct{ engine *searchEngine }

func (p plain) name() string { return "Plain Elasticsearch" }

// sample times the bulk API with default mappings and settings, after a warm-up, and weighs the result.
func (p plain) sample(ctx context.Context, d *dataset) (l load, err error) {
	const index = plainPrefix + "sample"
	log.Print("timing the plain bulk rate")
	l.Events = min(d.Events, sampleEvents)
	for _, events := range []int{l.Events / 10, l.Events} {
		if l.Took, err = p.fill(ctx, d, index, events, object{"settings": object{"number_of_replicas": 0}}); err != nil {
			return l, err
		}
	}
	if l.Bytes, err = p.size(ctx, index); err != nil {
		return l, err
	}
	return l, p.engine.remove(ctx, index)
}

// load fills the index that questions go to. It maps only what they use, and has a shard for each core:
// it loads in half the time that default mappings take, and answers no slower.
func (p plain) load(ctx context.Context, d *dataset) (l load, err error) {
	log.Printf("loading %s into plain Elasticsearch", d.Name)
	fields := object{"ts": object{"type": "date"}, "day": object{"type": "integer"}}
	for _, name := range append([]string{"site", "page", "author", "section", "tag"}, visitThings[:]...) {
		fields[name] = object{"type": "keyword"}
	}
	for _, name := range naive.Sorts {
		fields[name] = object{"type": "long", "index": false}
	}
	l.Events = d.Events
	l.Took, err = p.fill(ctx, d, plainPrefix+d.Name, d.Events, object{
		"settings": object{"number_of_replicas": 0, "number_of_shards": 2, "refresh_interval": -1, "translog.durability": "async"},
		"mappings": object{"dynamic": false, "_source": object{"enabled": false, "recovery_source_enabled": false}, "properties": fields},
	})
	if err == nil {
		l.Bytes, err = p.size(ctx, plainPrefix+d.Name)
	}
	return l, err
}

func (p plain) size(ctx context.Context, index string) (int64, error) {
	if err := p.engine.settle(ctx); err != nil {
		return 0, err
	}
	sizes, err := p.engine.indices(ctx)
	return sizes[index], err
}

var errEnough = errors.New("enough events")

// fill makes an index of a dataset's first events, and returns the time until they were searchable.
func (p plain) fill(ctx context.Context, d *dataset, index string, events int, definition object) (time.Duration, error) {
	if err := cmp.Or(p.engine.remove(ctx, index), p.engine.call(ctx, http.MethodPut, "/"+index, definition, nil)); err != nil {
		return 0, err
	}
	encode := documentEncoder(d)
	bulks, bulkCtx := errgroup.WithContext(ctx)
	bulks.SetLimit(bulksAtOnce)
	began := time.Now()
	err := d.eachRows(bulkDocuments, func(rows []row) error {
		if events == 0 || bulkCtx.Err() != nil {
			return errEnough
		}
		rows = rows[:min(len(rows), events)]
		events -= len(rows)
		body := make([]byte, 0, 600*len(rows))
		for i := range rows {
			body = encode(append(body, "{\"index\":{}}\n"...), &rows[i])
		}
		bulks.Go(func() error {
			var result struct{ Errors bool }
			err := p.engine.call(bulkCtx, http.MethodPost, "/"+index+"/_bulk?filter_path=errors", body, &result)
			if result.Errors {
				return errors.New("the engine refused some documents")
			}
			return err
		})
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	err = cmp.Or(bulks.Wait(), err, p.engine.call(ctx, http.MethodPost, "/"+index+"/_refresh", nil, nil))
	return time.Since(began), err
}

// documentEncoder joins text that it prepares once, so that the engine has the cores to itself.
func documentEncoder(d *dataset) func([]byte, *row) []byte {
	field := func(name string, values ...string) string {
		if len(values) == 0 || values[0] == "" {
			return ""
		}
		text, _ := json.Marshal(values) // strings always can be
		if len(values) == 1 {
			text = text[1 : len(text)-1]
		}
		return `,"` + name + `":` + string(text)
	}
	pages := make([]string, len(d.Pages))
	for i, p := range d.Pages {
		pages[i] = field("page", p.URL) + field("author", p.Metas.Authors...) + field("section", p.Metas.Section) + field("tag", p.Metas.Tags...)
	}
	var keys [len(visitThings)][]string
	for i, thing := range visitThings {
		for _, key := range d.Keys[i] {
			keys[i] = append(keys[i], field(thing, key))
		}
	}
	return func(b []byte, r *row) []byte {
		b = time.Unix(int64(r.Second), 0).UTC().AppendFormat(append(b, `{"ts":"`...), time.RFC3339)
		b = append(append(append(b, `","site":"`...), d.Domains[r.Site]...), '"')
		b = strconv.AppendInt(append(b, `,"day":`...), int64(r.Day), 10)
		b = strconv.AppendInt(append(b, `,"visitors":`...), int64(r.Visitor), 10)
		for i, amount := range [...]uint16{r.Views, r.Secs, r.Conversions} {
			if amount > 0 {
				b = strconv.AppendInt(append(b, [...]string{`,"page_views":`, `,"engaged_secs":`, `,"conversions":`}[i]...), int64(amount), 10)
			}
		}
		for i, key := range r.Keys {
			b = append(b, keys[i][key]...)
		}
		return append(append(b, pages[r.Page]...), "}\n"...)
	}
}

func (p plain) ways(q question) []way {
	return []way{func(ctx context.Context) (answer, time.Duration, error) {
		var result struct{ Aggregations json.RawMessage }
		began := time.Now()
		err := p.engine.call(ctx, http.MethodPost, "/"+plainPrefix+q.data.Name+"/_search?request_cache=false", plainSearch(q), &result)
		took := time.Since(began)
		if err != nil {
			return answer{}, took, err
		}
		a, err := readAggregations(q, result.Aggregations)
		return a, took, err
	}}
}

func plainSearch(q question) object {
	filters := []object{{"range": object{"day": object{"gte": q.first, "lte": q.last}}}}
	if !q.since.IsZero() {
		filters[0] = object{"range": object{"ts": object{"gte": q.since}}}
	}
	if q.site != allSites {
		filters = append(filters, object{"term": object{"site": q.data.Domains[q.site]}})
	}
	for thing, keys := range q.filters {
		filters = append(filters, object{"terms": object{thing: keys}})
	}
	metrics := func() object {
		all := object{}
		for _, name := range naive.Sorts {
			all[name] = object{"sum": object{"field": name}}
		}
		all["visitors"] = object{"cardinality": object{"field": "visitors"}}
		return all
	}
	aggregations := metrics()
	for _, group := range q.groups() {
		// Visitors are counted for the leaders alone. A sketch for each of 200,000 pages would need 3 GB,
		// so a ranking by visitors takes its candidates from the most viewed.
		size := q.limit(group)
		if q.sort == "visitors" {
			size *= 3
		}
		buckets := object{"terms": object{"field": group, "size": size, "order": object{"page_views": "desc"}, "collect_mode": "breadth_first"}}
		switch group {
		case "day":
			buckets = object{"histogram": object{"field": "day", "interval": 1}}
		case "5min":
			buckets = object{"date_histogram": object{"field": "ts", "fixed_interval": "5m"}}
		}
		buckets["aggs"], aggregations[group] = metrics(), buckets
	}
	return object{"size": 0, "track_total_hits": false, "query": object{"bool": object{"filter": filters}}, "aggs": aggregations}
}

type bucket struct {
	Key         any
	PageViews   struct{ Value float64 } `json:"page_views"`
	Visitors    struct{ Value float64 }
	EngagedSecs struct{ Value float64 } `json:"engaged_secs"`
	Conversions struct{ Value float64 }
}

func (b bucket) figures() naive.Figures {
	return naive.Figures{
		PageViews: int64(b.PageViews.Value), Visitors: int64(b.Visitors.Value), EngagedSecs: int64(b.EngagedSecs.Value), Conversions: int64(b.Conversions.Value),
	}
}

func readAggregations(q question, text []byte) (answer, error) {
	var (
		totals bucket
		groups map[string]struct{ Buckets []bucket }
	)
	if err := cmp.Or(json.Unmarshal(text, &totals), json.Unmarshal(text, &groups)); err != nil {
		return answer{}, err
	}
	a := answer{totals.figures(), map[string][]naive.Row{}}
	for _, group := range q.groups() {
		var rows []naive.Row
		for _, b := range groups[group].Buckets {
			if number, isTime := b.Key.(float64); isTime && group == "day" {
				b.Key = int64(number)
			} else if isTime {
				b.Key = int64(number) / 1000 / slotSeconds
			}
			rows = append(rows, naive.Row{Key: fmt.Sprint(b.Key), Figures: b.figures()})
		}
		a.groups[group] = q.ranked(group, rows)
	}
	return a, nil
}

// ranked sorts and cuts a peer's rows, outside the time that it is charged.
func (q question) ranked(group string, rows []naive.Row) []naive.Row {
	rows = slices.DeleteFunc(rows, func(r naive.Row) bool { return r.Key == "" })
	if q.limit(group) == 0 {
		return rows
	}
	slices.SortFunc(rows, func(a, b naive.Row) int {
		return cmp.Or(cmp.Compare(figure(b.Figures, q.sort), figure(a.Figures, q.sort)), strings.Compare(a.Key, b.Key))
	})
	return rows[:min(len(rows), q.limit(group))]
}
