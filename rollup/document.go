package rollup

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"byline/internal/layout"
	"byline/internal/model"
)

// Documents are put together from "fields": members of a JSON object, each followed by a comma.

func field(name string, value any) string {
	text, _ := json.Marshal(value) // strings, lists of them and numbers
	return `"` + name + `":` + string(text) + ","
}

func object(name, fields string) string {
	if fields == "" {
		return ""
	}
	return `"` + name + `":{` + strings.TrimSuffix(fields, ",") + "},"
}

// only returns the fields of some things.
func (t *traits) only(things []model.Thing) (fields string) {
	if len(things) == len(t.each) {
		return t.fields
	}
	for i, thing := range layout.VisitThings {
		if slices.Contains(things, thing) {
			fields += t.each[i]
		}
	}
	return fields
}

func (t *traits) key(thing model.Thing) string {
	return t.keys[slices.Index(layout.VisitThings[:], thing)]
}

func articleFields(key string, metas *model.Metas) string {
	var fields string
	if len(metas.Authors) > 0 {
		fields += field("authors", metas.Authors)
	}
	if metas.Section != "" {
		fields += field("section", metas.Section)
	}
	if len(metas.Tags) > 0 {
		fields += field("tags", metas.Tags)
	}
	if metas.PageType != "" {
		fields += field("page_type", metas.PageType)
	}
	if !metas.PubDate.IsZero() {
		fields += field("pub_date", metas.PubDate.UnixMilli())
	}
	return field(layout.Field(model.Page), key) + object("metas", fields)
}

// scopeFields say whose a document is, which projections it belongs to, and which others it stands in for.
func scopeFields(generation model.Generation, grain layout.Grain, standsFor []string, kinds ...string) string {
	var scopes []string
	for _, kind := range slices.Concat(kinds, standsFor) {
		scopes = append(scopes, layout.Scope(generation.ID, grain, kind))
	}
	return field(layout.ScopeField, scopes) + field("kind", kinds) + field(layout.Field(model.SiteThing), generation.Domains[0])
}

// voidDocument replaces one that must stop counting. Unlike a deletion, its version is never forgotten.
func voidDocument(generation model.Generation) []byte {
	return []byte(`{"scope":"` + layout.ScopePrefix(generation.ID) + `void"}`)
}

// document is JSON in the making.
type document []byte

func (d *document) begin(millis int64, day model.Day, fields ...string) {
	*d = append((*d)[:0], '{')
	for _, some := range fields {
		*d = append(*d, some...)
	}
	*d = append(strconv.AppendInt(append(*d, `"ts":`...), millis, 10), `,"day":`...)
	*d = append(strconv.AppendInt(*d, int64(day), 10), ',')
}

// number adds a field whose name is a prefix and a suffix. Absent means zero.
func (d *document) number(prefix, suffix string, n int64) {
	if n != 0 {
		*d = append(append(append(append(*d, '"'), prefix...), suffix...), `":`...)
		*d = append(strconv.AppendInt(*d, n, 10), ',')
	}
}

func (d *document) open(text string) { *d = append(*d, text...) }

// close ends an object or array, and leaves a comma for what follows.
func (d *document) close(bracket byte) {
	if last := len(*d) - 1; (*d)[last] == ',' {
		*d = (*d)[:last]
	}
	*d = append(*d, bracket, ',')
}

func (d *document) end() []byte {
	d.close('}')
	return (*d)[:len(*d)-1]
}

// visitors adds ids, which stand for count visitors.
func (d *document) visitors(ids []int64, count int) {
	if count == 0 {
		return
	}
	d.open(`"visitors":[`)
	for _, id := range ids {
		*d = append(strconv.AppendInt(*d, id, 10), ',')
	}
	d.close(']')
	d.number(layout.VisitorCountField, "", int64(count))
}

// split is the part of a page's metrics that falls on one key of a split thing.
type split struct {
	name string
	counts
}

func (d *document) metrics(all counts, splits []split) {
	d.open(`"metrics":{`)
	d.number(layout.AllReaders, "/conversions", all.conversions)
	for _, part := range append(splits, split{layout.AllReaders, all}) {
		d.number(part.name, "/page_views", part.views)
		d.number(part.name, "/engaged_secs", part.secs)
	}
	d.close('}')
}

func (d *document) heavy(all counts, visitors int, foreign bool) {
	d.open(`"heavy":{`)
	values := map[model.Metric]int64{model.PageViews: all.views, model.Visitors: int64(visitors), model.EngagedSecs: all.secs, model.Conversions: all.conversions}
	for _, metric := range model.Metrics {
		if foreign {
			d.number(string(metric), "", layout.AlwaysHeavy)
		} else if values[metric] >= layout.MinHeavy[metric] {
			d.number(string(metric), "", values[metric])
		}
	}
	d.close('}')
}
