package parsely

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/rules"
)

// channelsOf maps Parse.ly's types of referrer. Direct is none of them: clients take it for the remainder.
var channelsOf = map[string][]string{
	"social": {"social"}, "search": {"search"}, "internal": {"internal"}, "other": {"other", "ai", "email", "aggregator"},
}

// referred takes a type, and then the parts of rankedPath.
func (c *call) referred(parts []string) (any, error) {
	if err := c.narrow(model.Channel, channelsOf[parts[0]]...); err != nil {
		return nil, err
	}
	return c.ranked(parts[1:], referredViews)
}

func (c *call) postReferrers([]string) (any, error) {
	article, err := c.article()
	if err = cmp.Or(err, c.narrow(model.Page, article.Key)); err != nil {
		return nil, err
	}
	return c.allReferrers(nil)
}

func (c *call) allReferrers([]string) (any, error) {
	return c.referrers(slices.Sorted(maps.Keys(channelsOf)))
}

// referrers ranks each type on its own, because a row of referrers does not say its channel.
func (c *call) referrers(types []string) (any, error) {
	m, err := c.sortBy("sort", referredViews)
	if err != nil {
		return nil, err
	}
	var all query.Ranking
	for _, kind := range types {
		one := *c
		if err := one.narrow(model.Channel, channelsOf[kind]...); err != nil {
			return nil, err
		}
		top, err := one.top(model.Referrer, m)
		if err != nil {
			return nil, err
		}
		all.Summary = top.Summary
		for _, row := range top.Rows {
			row.Key = referrerName(row.Key, kind) + "\n" + kind // no key holds a line break
			all.Rows = append(all.Rows, row)
		}
	}
	slices.SortStableFunc(all.Rows, func(a, b query.Row) int { return cmp.Compare(m.of(b.Figures), m.of(a.Figures)) })
	return c.list(all, m.name, m, func(row query.Row) object {
		name, kind, _ := strings.Cut(row.Key, "\n")
		return object{"name": name, "type": kind}
	}), nil
}

// referrerName follows Parse.ly, which says google for a search engine and facebook.com for anything else.
func referrerName(key, kind string) string {
	if kind == "search" {
		return strings.ToLower(key)
	}
	return rules.SourceHost(key)
}
