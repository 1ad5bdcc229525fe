package query

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/eventlog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

const headsAtOnce = 16

// siteFrame is what one site's ledger says about a question's range.
type siteFrame struct {
	model.Site
	head     *ledger.Head
	progress *ledger.Progress
	calendar model.Calendar
	span
	published span

	completeThrough int64
	settling        bool
}

// frame reads each site's ledger. Ranges that start from now start from anchor.
func (s *Service) frame(ctx context.Context, q Question, anchor int64) ([]*siteFrame, error) {
	sites := q.Sites
	if wanted, filtered := q.Filters[model.SiteThing]; filtered {
		sites = nil
		for _, name := range wanted {
			domain, _ := rules.Domain(name) // what is no domain names no site
			at := slices.IndexFunc(q.Sites, func(site model.Site) bool { return site.Domain == domain })
			if at < 0 {
				return nil, model.Errorf(model.Invalid, "the site %q is not among those that this report covers", name)
			}
			if !slices.ContainsFunc(sites, func(site model.Site) bool { return site.Domain == domain }) {
				sites = append(sites, q.Sites[at])
			}
		}
	}
	if len(sites) == 0 {
		return nil, model.Errorf(model.Invalid, "the report covers no site")
	}
	customer, _, err := s.Catalog.Owner(ctx, sites[0])
	if err != nil {
		return nil, err
	}
	frames := make([]*siteFrame, len(sites))
	err = eachSite(len(sites), func(i int) (err error) {
		frames[i], err = s.read(ctx, sites[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	// All sites widen an instant to the same grain: the finest that each of them still has.
	var kept ledger.Edges
	for _, f := range frames {
		kept = kept.Max(f.progress.Sealed)
	}
	for _, f := range frames {
		if err := f.place(q, anchor, kept, customer.FirstKeptDay(s.Clock().UnixMilli())); err != nil {
			return nil, err
		}
	}
	return frames, nil
}

func eachSite(sites int, read func(i int) error) error {
	var reads errgroup.Group
	reads.SetLimit(headsAtOnce)
	for i := range sites {
		reads.Go(func() error { return read(i) })
	}
	return reads.Wait()
}

// noticeCorrections takes the sites whose metadata was corrected since they were framed to be settling.
func (a *asking) noticeCorrections() error {
	return eachSite(len(a.frames), func(i int) error {
		f := a.frames[i]
		head, err := ledger.Reread(a.ctx, a.Store, f.ID, f.head)
		f.settling = f.settling || err == nil && head.Corrected != f.head.Corrected
		return err
	})
}

// read looks at the log before the ledger, so that an event on its way from one to the other is seen.
func (s *Service) read(ctx context.Context, site model.Site) (f *siteFrame, err error) {
	now := s.Clock()
	f = &siteFrame{Site: site, completeThrough: now.UnixMilli()}
	for _, lane := range eventlog.Lanes {
		backlog, err := s.Log.Backlog(ctx, lane, site.ID)
		if err != nil {
			return nil, err
		}
		f.completeThrough = min(f.completeThrough, now.Add(-backlog.Age).UnixMilli())
		f.settling = f.settling || lane == eventlog.Backfill && backlog.Records > 0
	}
	earlier, _ := s.heads.Get(site.ID)
	if f.head, err = ledger.Reread(ctx, s.Store, site.ID, earlier); err != nil {
		return nil, err
	}
	s.heads.Add(site.ID, f.head)
	f.calendar = site.Calendar()
	if f.progress = f.head.Generations[site.Serving]; f.progress == nil {
		if f.head.Blocks > 0 {
			return nil, model.Errorf(model.Unavailable, "the indices of %s are not built yet: see `byline status`", site.Domain)
		}
		f.progress = ledger.NewProgress(site.Current(), ledger.EdgesAt(now, f.calendar, ledger.DefaultRetention))
	}
	return f, nil
}

// place fixes the range, and how fresh the documents in it are.
func (f *siteFrame) place(q Question, now int64, grains ledger.Edges, firstKept model.Day) (err error) {
	kept := int64(-1 << 62)
	if firstKept > 0 {
		kept = f.calendar.Start(f.calendar.DayOf(firstKept.UTC().UnixMilli()-1) + 1)
	}
	if f.span, err = q.asked(now, f.calendar, kept); err != nil {
		return err
	}
	if f.published, err = q.published(now, f.calendar); err != nil {
		return err
	}
	f.span = f.widened(grains, f.calendar)
	first, last := f.calendar.DayOf(f.from), f.calendar.DayOf(f.to-1)
	for day, dirt := range f.progress.Unbuilt() {
		switch {
		case day < first || day > last || dirt.Stale == 0:
		case dirt.Missing && dirt.Damage != "":
			return model.Errorf(model.Unavailable, "the indices of %s for %s cannot be built: %s", f.Domain, day, dirt.Damage)
		case dirt.Missing:
			return model.Errorf(model.Unavailable, "the indices of %s for %s are being built from the archive: try again shortly", f.Domain, day)
		case dirt.Received != 0:
			f.completeThrough = min(f.completeThrough, dirt.Received)
			fallthrough
		default:
			f.settling = true
		}
	}
	for _, write := range f.progress.Tail {
		f.completeThrough = min(f.completeThrough, write.Received)
	}
	f.settling = f.settling || f.head.Erasing != 0
	return nil
}

// summaryOf gives times on the first site's clock.
func summaryOf(frames []*siteFrame) Summary {
	whole, through := frames[0].span, frames[0].completeThrough
	var summary Summary
	for _, f := range frames {
		whole, through = span{min(whole.from, f.from), max(whole.to, f.to)}, min(through, f.completeThrough)
		summary.Settling = summary.Settling || f.settling
		summary.RotatingIDs = summary.RotatingIDs || f.head.Rotating.Overlaps(int(model.UTCDay(f.from)), int(model.UTCDay(f.to-1)))
	}
	at := func(millis int64) time.Time { return frames[0].calendar.Time(millis) }
	summary.From, summary.To, summary.CompleteThrough = at(whole.from), at(whole.to), at(through)
	return summary
}

// filters are a question's conditions, as the documents spell them.
type filters struct {
	keys      map[model.Thing][]string
	pageTypes []string
	byPubDate bool
}

func (s *Service) filtersOf(ctx context.Context, q Question, frames []*siteFrame) (filters, error) {
	f := filters{keys: map[model.Thing][]string{}, byPubDate: frames[0].published != span{}}
	for _, typed := range q.PageTypes {
		pageType, err := oneOf("page_type", strings.ToLower(typed), model.PageTypes)
		if err != nil {
			return f, err
		}
		f.pageTypes = append(f.pageTypes, pageType)
	}
	for thing, values := range q.Filters {
		if len(values) > MaxFilterValues {
			return f, model.Errorf(model.Invalid, "the filter %s has %d values, and the limit is %d", thing, len(values), MaxFilterValues)
		}
		if thing == model.SiteThing || len(values) == 0 {
			continue
		}
		var all []string
		for frame, own := range spellers(frames, thing, values) {
			keys, err := s.keysOf(ctx, frame, thing, own)
			if err != nil {
				return f, err
			}
			all = append(all, keys...)
		}
		slices.Sort(all)
		f.keys[thing] = slices.Compact(all)
	}
	return f, nil
}

// spellers shares a filter's values among the sites whose rules apply to them. Only pages differ by site.
func spellers(frames []*siteFrame, thing model.Thing, values []string) map[*siteFrame][]string {
	if thing != model.Page || len(frames) == 1 {
		return map[*siteFrame][]string{frames[0]: values}
	}
	shares := map[*siteFrame][]string{}
	for _, value := range values {
		link, _ := rules.Site{}.Link(value) // a bare path is every site's
		for _, f := range serving(frames, link.Host) {
			shares[f] = append(shares[f], value)
		}
	}
	return shares
}

// serving returns the sites that have a host among their domains, or else all.
func serving(frames []*siteFrame, host string) []*siteFrame {
	own := slices.DeleteFunc(slices.Clone(frames), func(f *siteFrame) bool { return !model.WithinDomains(host, f.progress.Generation.Domains) })
	if len(own) == 0 {
		return frames
	}
	return own
}

// keysOf passes values through the rules that events passed through.
func (s *Service) keysOf(ctx context.Context, frame *siteFrame, thing model.Thing, values []string) (keys []string, err error) {
	keys = make([]string, len(values))
	for i, value := range values {
		if keys[i], err = rules.Of(frame.progress.Generation).Key(thing, value); err != nil {
			return nil, err
		}
	}
	if thing != model.Page {
		return keys, nil
	}
	articles, err := pages.Articles(ctx, s.Store, frame.ID, keys)
	for i := range articles {
		keys[i] = articles[i].Key
	}
	return keys, err
}
