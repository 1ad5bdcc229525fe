package rollup

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"byline/internal/archive"
	"byline/internal/engine"
	"byline/internal/fair"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/pages"
)

const (
	lookEvery = 500 * time.Millisecond
	// After a failure, such as the engine being down.
	retryPause = time.Second
	// Most traffic comes from a few thousand user agents.
	rememberedAgents = 16_384
)

// Config is what all sites' documents are built with.
type Config struct {
	Indices *engine.Indices
	Clock   model.Clock
	Logger  *slog.Logger
	Turns   *fair.Turns
	// FullVisitorSets turns thinning off.
	FullVisitorSets bool
}

// Builder holds what a worker's sites share.
type Builder struct {
	Config
	// Live events have their own turns, so that history never delays them.
	builds, tails *semaphore.Weighted
	// While live events come, builds write on at most half the cores: the engine serves its queue in order.
	besideLive *semaphore.Weighted
	lastLive   atomic.Int64 // in real milliseconds
	queue      queue
	refresher  refresher
	thinning   thinning
	devices    *lru.Cache[string, string]
}

// NewBuilder returns a builder.
func NewBuilder(config Config) *Builder {
	devices, _ := lru.New[string, string](rememberedAgents) // fails only for a size below 1
	turns := int64(min(max(2, runtime.GOMAXPROCS(0)), 4))   // a build holds a day of one site in memory
	return &Builder{
		Config: config, builds: semaphore.NewWeighted(turns), tails: semaphore.NewWeighted(4 * turns), devices: devices,
		besideLive: semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2))),
		refresher:  refresher{engine: config.Indices.Client, next: map[string]*refresh{}},
	}
}

// Site keeps one site's documents up to date, for one epoch.
type Site struct {
	*Builder
	customerID string
	ledger     *ledger.Writer
	archive    *archive.Writer
	pages      *pages.Table

	retention  atomic.Pointer[ledger.Retention]
	backfilled atomic.Int64 // when history last came, in real milliseconds
	wake       chan struct{}
	tail       tail
}

// Site returns the follower of a site's archive. Reconcile it, then Run it.
func (b *Builder) Site(customerID string, l *ledger.Writer, a *archive.Writer, table *pages.Table) *Site {
	return &Site{Builder: b, customerID: customerID, ledger: l, archive: a, pages: table, wake: make(chan struct{}, 1), tail: newTail()}
}

// Run works until ctx ends.
func (s *Site) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.runTail(ctx) })
	defer running.Wait()

	paces := map[string]*pace{}
	for failed := false; ctx.Err() == nil; {
		worked, err := s.step(ctx, paces)
		pause := lookEvery
		if err != nil && ctx.Err() == nil {
			if pause = retryPause; !failed && !errors.Is(err, ledger.ErrFenced) {
				s.Logger.Warn("cannot bring the indices up to date; retrying", "site", s.ledger.SiteID, "error", err)
			}
		}
		if failed = err != nil; worked && !failed {
			continue
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(pause):
		}
	}
}

// step gives each generation one build, if it needs one.
func (s *Site) step(ctx context.Context, paces map[string]*pace) (worked bool, err error) {
	head := s.ledger.Head()
	importing := time.Since(time.UnixMilli(s.backfilled.Load())) < importEndedIn
	for id, progress := range head.Generations {
		paces[id] = cmp.Or(paces[id], &pace{})
		edges := ledger.EdgesAt(s.Clock(), progress.Calendar(), *s.retention.Load())
		due := paces[id].due(head, progress, importing)
		failure := s.prepare(ctx, progress)
		if failure == nil && (due.list || len(due.days) > 0 || progress.Sealing.Max(edges) != progress.Sealed) {
			worked, failure = true, s.build(ctx, id, edges, due)
		}
		err = cmp.Or(err, failure, s.purgeLeftovers(ctx, progress))
	}
	if len(head.Retired) > 0 {
		err = cmp.Or(err, s.purgeRetired(ctx, head.Retired[0]))
	}
	return worked, err
}

// Hurry builds all that is dirty now without waiting for more.
func (s *Site) Hurry(ctx context.Context) error {
	defer s.rouse()
	return s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Hurried = tx.Version
		return nil
	})
}

func (s *Site) rouse() { signal(s.wake) }

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// change commits a change to one generation's progress, unless the generation has been retired.
func (s *Site) change(ctx context.Context, generationID string, change func(*ledger.Tx, *ledger.Progress)) error {
	return s.ledger.Update(ctx, func(tx *ledger.Tx) error {
		if progress := tx.Generations[generationID]; progress != nil {
			change(tx, progress)
		}
		return nil
	})
}
