package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
)

const (
	// A generation that left the catalog is kept up for this long, as other nodes may not know yet.
	retireAfter = 3 * time.Second
	// A past day's small blocks are merged once it has had no new events for this long.
	tidyAfter = time.Minute
	// A day's spare copies are dropped once imports have left it alone for this long.
	dropCopiesAfter = 5 * time.Second
)

// chores is what a site's writer remembers between its rounds of upkeep.
type chores struct {
	touched, imported recentDays

	unlisted  map[string]time.Time // generations that the catalog no longer has
	firstKept model.Day
}

// recentDays knows when UTC days last had new events.
type recentDays struct {
	lock sync.Mutex
	at   map[model.Day]time.Time
}

func (r *recentDays) touch(sorted []model.Event) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.at == nil {
		r.at = map[model.Day]time.Time{}
	}
	for i := range sorted {
		if day := model.UTCDay(sorted[i].Millis); i == 0 || day != model.UTCDay(sorted[i-1].Millis) {
			r.at[day] = time.Now()
		}
	}
}

// settled returns, once, the days before an end that have been left alone for a while.
func (r *recentDays) settled(end model.Day, quiet time.Duration) (days model.Runs) {
	r.lock.Lock()
	defer r.lock.Unlock()
	for day, at := range r.at {
		if day < end && time.Since(at) > quiet {
			days = days.With(int(day), int(day))
			delete(r.at, day)
		}
	}
	return days
}

func (s *siteWriter) record(ctx context.Context) (*catalog.View, model.Site, error) {
	view, err := s.Catalog.View(ctx)
	if err != nil {
		return nil, model.Site{}, err
	}
	site, _ := catalog.Sites.Get(view, s.siteID)
	return view, site, nil
}

func (s *siteWriter) reconcile(ctx context.Context) error {
	view, site, err := s.record(ctx)
	if err != nil {
		return err
	}
	return s.documents.Reconcile(ctx, site, s.Retention(view, site))
}

// tend is one round of upkeep.
func (s *siteWriter) tend() error {
	ctx := s.ctx
	view, site, err := s.record(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.reconcile(ctx), s.retireUnlisted(ctx, site)); err != nil {
		return err
	}
	if site.Removed {
		return s.remove(ctx)
	}
	now := s.Clock().UnixMilli()
	customer, _ := catalog.Customers.Get(view, site.CustomerID)
	return cmp.Or(
		s.expire(ctx, customer.FirstKeptDay(now)),
		s.purgeErased(ctx),
		s.forgetRestamps(ctx, model.UTCDay(now)-1),
		s.archive.DropCopies(ctx, s.chores.imported.settled(math.MaxInt, dropCopiesAfter)),
		s.archive.Tidy(ctx, s.chores.touched.settled(model.UTCDay(now), tidyAfter)),
		s.archive.Sweep(ctx),
	)
}

func (s *siteWriter) retireUnlisted(ctx context.Context, site model.Site) error {
	unlisted := map[string]time.Time{}
	defer func() { s.chores.unlisted = unlisted }()
	for id, progress := range s.ledger.Head().Generations {
		if _, listed := site.Generation(id); listed {
			continue
		}
		if unlisted[id] = cmp.Or(s.chores.unlisted[id], time.Now()); time.Since(unlisted[id]) < retireAfter {
			continue
		}
		view, err := s.Catalog.Latest(ctx)
		if err != nil {
			return err
		}
		latest, _ := catalog.Sites.Get(view, s.siteID)
		if _, listed := latest.Generation(id); listed {
			continue
		}
		// Indices that no generation uses are deleted whole, by the tier manager.
		shared := slices.ContainsFunc(view.SitesOf(""), func(other model.Site) bool {
			return slices.ContainsFunc(other.Generations, func(g model.Generation) bool {
				return g.Version == progress.Generation.Version && g.Namespace == progress.Generation.Namespace
			})
		})
		if err := s.documents.Retire(ctx, progress.Generation, shared || latest.Removed); err != nil {
			return err
		}
	}
	return nil
}

// expire drops the days that are past the customer's retention, from the archive and so from the indices.
func (s *siteWriter) expire(ctx context.Context, firstKept model.Day) error {
	if firstKept == s.chores.firstKept {
		return nil
	}
	days, err := s.archive.DayNumbers(ctx, 0, firstKept-1)
	if err != nil {
		return err
	}
	for day := range days.All() {
		slots := ledger.SlotsOf(int64(day)*model.DayMillis, int64(day+1)*model.DayMillis)
		err := s.archive.Drop(ctx, model.Day(day), func(tx *ledger.Tx) {
			for _, progress := range tx.Generations {
				progress.MarkRemoved(tx.Version, slots, int64(day+1)*model.DayMillis)
			}
		})
		if err != nil {
			return err
		}
	}
	s.chores.firstKept = firstKept
	return nil
}

// purgeErased takes erased events out of the blocks, once no generation needs them to void their documents.
func (s *siteWriter) purgeErased(ctx context.Context) error {
	head := s.ledger.Head()
	for _, progress := range head.Generations {
		if !progress.Reflects(head.ErasedVersion) {
			return nil
		}
	}
	for day := range head.Erased.All() {
		if done, err := s.archive.Purge(ctx, model.Day(day), head.ErasedVersion); !done {
			return err
		}
	}
	return nil
}

// remove deletes what is stored of a removed site, once its documents are gone. Only its epoch stays.
func (s *siteWriter) remove(ctx context.Context) error {
	if head := s.ledger.Head(); len(head.Generations)+len(head.Retired) > 0 {
		return nil
	}
	var partitions []string
	for shard := range pages.Shards {
		partitions = append(partitions, pages.Partition(s.siteID, shard))
	}
	err := cmp.Or(s.Store.Drop(ctx, s.ledger.Stamp(), partitions), s.forgetRestamps(ctx, math.MaxInt), s.archive.Destroy(ctx))
	if err != nil {
		return err
	}
	err = s.Catalog.Update(ctx, func(draft *catalog.View) error {
		catalog.Sites.Delete(draft, s.siteID)
		return nil
	})
	if err == nil {
		s.cancel()
	}
	return err
}
