package ingest

import (
	"context"
	"slices"

	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

// OverflowPath is the page under which a flood of new URLs is counted.
const OverflowPath = "/(other)"

// novelty is the pages and labels that a site's live events have brought today.
type novelty struct {
	day  model.Day
	seen map[uint64]struct{}
}

func (n *novelty) admit(text string, limit int) bool {
	hash := pages.Hash(text)
	if _, seen := n.seen[hash]; !seen && len(n.seen) >= limit {
		return false
	}
	n.seen[hash] = struct{}{}
	return true
}

// foldFlood bounds the pages and labels that made-up events can add. Past the day's limit, events on pages
// that were never seen or described count under one page, so totals stay right; and the tracker's
// claims bring no new pages or labels. A visit loses a campaign, a referrer or a segment that is new.
func (s *siteWriter) foldFlood(ctx context.Context, site model.Site, delivery *model.Delivery) error {
	if today := model.UTCDay(s.Clock().UnixMilli()); s.novelty.day != today {
		s.novelty = novelty{today, map[uint64]struct{}{}}
	}
	refused := func(text string) bool { return text != "" && !s.novelty.admit(text, s.MaxNewPages) }
	of, links := rules.Of(site.Current()), map[string]rules.Link{}
	link := func(url string) rules.Link {
		if _, known := links[url]; !known {
			links[url], _ = of.Link(url) // collectors let only good URLs in
		}
		return links[url]
	}
	page := func(url string) string { return link(url).Page } // so that a page's many tagged links are not many pages
	described := map[string]bool{}
	delivery.Descriptions = slices.DeleteFunc(delivery.Descriptions, func(d model.Description) bool {
		if d.Trust > model.TrustTracker {
			described[page(d.URL)] = true
			return false
		}
		return refused(page(d.URL)) || slices.ContainsFunc(d.Metas.Tags, refused) || slices.ContainsFunc(d.Metas.Authors, refused)
	})
	var (
		doubtful []*model.Visit
		keys     []string
	)
	seen := map[*model.Visit]bool{}
	for i := range delivery.Events {
		visit := delivery.Events[i].Visit
		if seen[visit] {
			continue
		}
		opened := link(visit.URL)
		if seen[visit] = true; refused(opened.Page) && !described[opened.Page] {
			doubtful, keys = append(doubtful, visit), append(keys, opened.Page)
		}
		if slices.ContainsFunc([]string{opened.Campaign, opened.Source, opened.Medium}, refused) {
			visit.URL = opened.Page
		}
		if referrer, _ := of.Origin(visit.Referrer, rules.Link{Host: opened.Host}); refused(referrer) {
			visit.Referrer = ""
		}
		if refused(visit.Segment) {
			visit.Segment = ""
		}
	}
	records, err := pages.Lookup(ctx, s.Store, s.siteID, keys)
	if err != nil {
		return err
	}
	for i := range records {
		if len(records[i].Days) == 0 && records[i].Trust() == 0 && records[i].AliasOf == "" {
			doubtful[i].URL = "https://" + site.Domain + OverflowPath
		}
	}
	return nil
}
