package ingest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"byline/internal/catalog"
	"byline/internal/eventlog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/rollup"
)

const (
	tendEvery = time.Second
	// How soon a lost index is noticed. Reports on it are errors from the start.
	watchIndicesEvery = 2 * time.Second
)

// WorkerConfig is what a worker works with.
type WorkerConfig struct {
	Store   store.Store
	Catalog *catalog.Catalog
	Builder *rollup.Builder
	Clock   model.Clock
	Logger  *slog.Logger
	// Retention says how long a site's finer grains are kept.
	Retention func(*catalog.View, model.Site) ledger.Retention
	// MaxNewPages is how many URLs and labels, unknown until then, one site's live events may bring in a day.
	MaxNewPages int
	// OnArchived are called with each delivery once it is archived, maybe more than once. They must not
	// change it. After an error it is delivered again.
	OnArchived []func(ctx context.Context, site model.Site, lane eventlog.Lane, delivery model.Delivery) error
}

// Worker consumes the log: it is the one writer of each site in its share. Set its fields before it consumes.
type Worker struct {
	WorkerConfig

	lock    sync.Mutex
	share   *share
	changed chan struct{} // closed when share is replaced
}

// share is the sites that a worker owns until ctx ends.
type share struct {
	ctx   context.Context
	owns  func(siteID string) bool
	seats sync.Map // site id -> *seat
}

// seat holds a site's writer, and lets one caller at a time replace it.
type seat struct {
	sync.Mutex
	writer *siteWriter
}

// NewWorker returns a worker, to pass to a log's Consume.
func NewWorker(config WorkerConfig) *Worker {
	return &Worker{WorkerConfig: config, changed: make(chan struct{})}
}

// Own implements eventlog.Handler.
func (w *Worker) Own(ctx context.Context, owns func(site string) bool) {
	s := &share{ctx: ctx, owns: owns}
	w.lock.Lock()
	close(w.changed)
	w.share, w.changed = s, make(chan struct{})
	w.lock.Unlock()

	var watching sync.WaitGroup
	watching.Go(func() {
		every(ctx, watchIndicesEvery, w.Logger, "look for lost indices", func() error { return w.watchIndices(s) })
	})
	every(ctx, tendEvery, w.Logger, "take charge of sites", func() error { return w.seatAll(s) })
	watching.Wait()
	for _, writer := range s.writers() {
		writer.stop()
	}
}

// every runs a task until ctx ends, and logs the first failure of each spell.
func every(ctx context.Context, period time.Duration, logger *slog.Logger, name string, task func() error) {
	for failed := false; ctx.Err() == nil; {
		err := task()
		if err != nil && !failed && ctx.Err() == nil && !errors.Is(err, ledger.ErrFenced) {
			logger.Warn("will retry", "task", name, "error", err)
		}
		failed = err != nil
		_ = model.Sleep(ctx, period) // the loop's condition sees to it
	}
}

// seatAll gives each owned site a writer, since a site with no new events still has sealing to do.
func (w *Worker) seatAll(s *share) error {
	view, err := w.Catalog.View(s.ctx)
	if err != nil {
		return err
	}
	for _, site := range catalog.Sites.List(view) {
		if s.owns(site.ID) {
			_, failure := w.writer(s, site)
			err = cmp.Or(err, failure)
		}
	}
	return err
}

func (w *Worker) watchIndices(s *share) error {
	heads := map[*siteWriter]*ledger.Head{}
	for _, writer := range s.writers() {
		heads[writer] = writer.ledger.Head()
	}
	if len(heads) == 0 {
		return nil
	}
	existing, err := w.Builder.Indices.Tokens(s.ctx)
	if err != nil {
		return err
	}
	for writer := range maps.Keys(heads) {
		if writer.running() {
			err = cmp.Or(err, writer.documents.NoticeLosses(s.ctx, heads[writer], existing))
		}
	}
	return err
}

func (s *share) writers() (writers []*siteWriter) {
	s.seats.Range(func(_, value any) bool {
		seat := value.(*seat)
		seat.Lock()
		defer seat.Unlock()
		writers = append(writers, seat.writer)
		return true
	})
	return slices.DeleteFunc(writers, func(writer *siteWriter) bool { return writer == nil })
}

// writer returns a site's writer, starting a new epoch if there is none that can still commit.
func (w *Worker) writer(s *share, site model.Site) (*siteWriter, error) {
	value, _ := s.seats.LoadOrStore(site.ID, &seat{})
	seat := value.(*seat)
	seat.Lock()
	defer seat.Unlock()
	if seat.writer != nil {
		if seat.writer.running() {
			return seat.writer, nil
		}
		seat.writer.stop()
		seat.writer = nil
		// If the site has a new owner, this worker is about to hear of it. Taking it back at once would be a duel.
		if err := model.Sleep(s.ctx, tendEvery); err != nil {
			return nil, err
		}
	}
	var err error
	if err = s.ctx.Err(); err == nil {
		seat.writer, err = w.startWriter(s.ctx, site)
	}
	return seat.writer, err
}

// currentShare waits for Own, which starts beside the first Handle.
func (w *Worker) currentShare(ctx context.Context) (*share, error) {
	for {
		w.lock.Lock()
		s, changed := w.share, w.changed
		w.lock.Unlock()
		if s != nil && s.ctx.Err() == nil {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Owns reports whether this worker is the writer of a site.
func (w *Worker) Owns(siteID string) bool {
	w.lock.Lock()
	s := w.share
	w.lock.Unlock()
	return s != nil && s.ctx.Err() == nil && s.owns(siteID)
}

// writerOf returns nil for a site that has been removed.
func (w *Worker) writerOf(ctx context.Context, siteID string) (*siteWriter, model.Site, error) {
	s, err := w.currentShare(ctx)
	if err != nil {
		return nil, model.Site{}, err
	}
	site, found, err := catalog.Find(ctx, w.Catalog, func(v *catalog.View) (model.Site, bool) { return catalog.Sites.Get(v, siteID) })
	if err != nil || !found || site.Removed {
		return nil, site, err
	}
	writer, err := w.writer(s, site)
	return writer, site, err
}

// Handle implements eventlog.Handler.
func (w *Worker) Handle(ctx context.Context, lane eventlog.Lane, siteID string, records [][]byte) error {
	writer, site, err := w.writerOf(ctx, siteID)
	if writer == nil {
		return err
	}
	return writer.handle(ctx, site, lane, records)
}

// Documents returns the follower of a site that this worker owns. It is good until the site's epoch ends.
func (w *Worker) Documents(ctx context.Context, siteID string) (*rollup.Site, error) {
	notOwned := model.Errorf(model.Unavailable, "this worker does not own the site")
	if !w.Owns(siteID) {
		return nil, notOwned
	}
	writer, _, err := w.writerOf(ctx, siteID)
	if writer == nil {
		return nil, cmp.Or(err, notOwned)
	}
	return writer.documents, nil
}
