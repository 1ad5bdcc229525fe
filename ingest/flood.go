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

// novelty is the URLs and labels that a site's live events have brought today.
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
// claims bring no new pages or labels.
func (s *siteWriter) foldFlood(ctx context.Context, site model.Site, delivery *model.Delivery) error {
	if today := model.UTCDay(s.Clock().UnixMilli()); s.novelty.day != today {
		s.novelty = novelty{today, map[uint64]struct{}{}}
	}
	refused := func(text string) bool { return !s.novelty.admit(text, s.MaxNewPages) }
	described := map[string]bool{}
	delivery.Descriptions = slices.DeleteFunc(delivery.Descriptions, func(d model.Description) bool {
		if d.Trust > model.TrustTracker {
			described[d.URL] = true
			return false
		}
		return refused(d.URL) || slices.ContainsFunc(d.Metas.Tags, refused) || slices.ContainsFunc(d.Metas.Authors, refused)
	})
	var (
		doubtful []*model.Visit
		keys     []string
		of       = rules.Of(site.Current())
	)
	for i := range delivery.Events {
		if visit := delivery.Events[i].Visit; refused(visit.URL) && !described[visit.URL] {
			link, _ := of.Link(visit.URL) // collectors let only good URLs in
			doubtful, keys = append(doubtful, visit), append(keys, link.Page)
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
