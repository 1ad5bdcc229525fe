package parsely

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"byline/internal/query"
)

type object = map[string]any

// list puts the page that was asked for in Parse.ly's envelope. The ranking starts at its first row.
func (c *call) list(ranking query.Ranking, order string, m metric, describe func(query.Row) object) object {
	rows := ranking.Rows[min((c.page-1)*c.limit, len(ranking.Rows)):]
	data := []object{}
	for _, row := range rows[:min(c.limit, len(rows))] {
		item := describe(row)
		item["_hits"], item["metrics"] = row.PageViews, m.report(row.Figures)
		data = append(data, item)
	}
	links := object{"first": c.link(1), "prev": nil, "next": nil}
	if c.page > 1 {
		links["prev"] = c.link(c.page - 1)
	}
	if len(rows) > c.limit {
		links["next"] = c.link(c.page + 1)
	}
	meta := object{
		"sort": order, "metrics": slices.Sorted(maps.Keys(m.report(query.Figures{}))),
		"from": ranking.From, "to": ranking.To, "complete_through": ranking.CompleteThrough, "settling": ranking.Settling,
		"rotating_ids": ranking.RotatingIDs,
	}
	return object{"success": true, "data": data, "links": links, "meta": meta}
}

// link leaves the secret out, because clients cache and log answers.
func (c *call) link(page int) string {
	params := maps.Clone(c.params)
	params.Del("secret")
	params.Set("page", strconv.Itoa(page))
	return c.request.URL.EscapedPath() + "?" + params.Encode()
}

// post has every field that clients read. Those that Byline does not keep are empty.
func (c *call) post(row query.Row) object {
	metas := row.Metas
	post := object{
		"url": row.Key, "link": row.Key, "title": metas.Title, "section": metas.Section,
		"author": "", "authors": append([]string{}, metas.Authors...), "tags": append([]string{}, metas.Tags...),
		"pub_date": nil, "full_content_word_count": metas.WordCount, "image_url": "", "thumb_url_medium": "", "metadata": "",
	}
	if len(metas.Authors) > 0 {
		post["author"] = metas.Authors[0]
	}
	if !metas.PubDate.IsZero() {
		post["pub_date"] = metas.PubDate.UTC().Format("2006-01-02T15:04:05")
	}
	if source := c.params.Get("itm_source"); source != "" {
		separator := "?"
		if strings.Contains(row.Key, "?") {
			separator = "&"
		}
		post["url"] = row.Key + separator + "itm_source=" + url.QueryEscape(source)
	}
	return post
}
