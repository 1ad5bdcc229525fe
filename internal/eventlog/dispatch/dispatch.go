// Package dispatch calls a log's Handler: in order for each site and lane, again after a failure,
// and within a memory budget. The adapters only say what waits.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"byline/internal/eventlog"
	"byline/internal/model"
)

// MaxBatchBytes is the most that one Handle receives.
const MaxBatchBytes = 4 << 20

const (
	// Each lane has its own budget of bytes being handled, so live never waits for backfill.
	// The handler expands these bytes about tenfold.
	liveBudget     = 4 * MaxBatchBytes
	backfillBudget = 3 * MaxBatchBytes
	// minCost is what a small batch is charged. Some fifty then run at once, and share their flushes.
	minCost = 256 << 10
)

// Queue names one site's records in one lane.
type Queue struct {
	Lane eventlog.Lane
	Site string
}

// Source holds the waiting records. Calls for one queue never overlap.
type Source interface {
	// Peek returns the first waiting records, up to MaxBatchBytes.
	Peek(queue Queue) ([][]byte, error)
	// Done removes the records that the last Peek returned.
	Done(queue Queue, records [][]byte) error
}

// Dispatcher serves one share of the sites.
type Dispatcher struct {
	ctx     context.Context
	handler eventlog.Handler
	source  Source
	logger  *slog.Logger
	budgets [2]*semaphore.Weighted
	running sync.WaitGroup

	mu sync.Mutex
	// woken has the queues that a goroutine serves: true if it must look again before it ends.
	woken map[Queue]bool
}

// Start calls the handler's Own, and serves woken queues until ctx ends.
func Start(ctx context.Context, handler eventlog.Handler, owns func(site string) bool, source Source, logger *slog.Logger) *Dispatcher {
	d := &Dispatcher{ctx: ctx, handler: handler, source: source, logger: logger, woken: map[Queue]bool{}}
	d.budgets[eventlog.Live] = semaphore.NewWeighted(liveBudget)
	d.budgets[eventlog.Backfill] = semaphore.NewWeighted(backfillBudget)
	started := make(chan struct{})
	d.running.Go(func() {
		close(started)
		handler.Own(ctx, owns)
	})
	<-started
	return d
}

// Wake says that records wait in queue. It does not block.
func (d *Dispatcher) Wake(queue Queue) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, served := d.woken[queue]; !served && d.ctx.Err() == nil {
		d.running.Go(func() { d.serve(queue) })
	}
	d.woken[queue] = true
}

// Wait returns once the share has ended and every call to the handler has returned.
func (d *Dispatcher) Wait() {
	<-d.ctx.Done()
	d.mu.Lock() // lets a Wake that saw the share alive start its goroutine
	clear(d.woken)
	d.mu.Unlock()
	d.running.Wait()
}

func (d *Dispatcher) serve(queue Queue) {
	for d.takeWake(queue) {
		for more := true; more; {
			Retry(d.ctx, d.logger, "handle a site's records", func() (err error) {
				more, err = d.offer(queue)
				return err
			}, "site", queue.Site, "lane", queue.Lane.String())
			if d.ctx.Err() != nil {
				return
			}
		}
	}
}

func (d *Dispatcher) takeWake(queue Queue) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.woken[queue] {
		delete(d.woken, queue)
		return false
	}
	d.woken[queue] = false
	return true
}

// offer hands over one batch, if any waits. It reserves room for the largest before it reads,
// and holds nothing once it returns, so a site that backs off costs the others nothing.
func (d *Dispatcher) offer(queue Queue) (found bool, err error) {
	budget := d.budgets[queue.Lane]
	if err := budget.Acquire(d.ctx, MaxBatchBytes); err != nil {
		return false, err
	}
	records, err := d.source.Peek(queue)
	var size int64
	for _, record := range records {
		size += int64(len(record))
	}
	cost := min(max(size, minCost), MaxBatchBytes)
	budget.Release(MaxBatchBytes - cost)
	defer budget.Release(cost)
	if err != nil || len(records) == 0 {
		return false, err
	}
	if err := d.handler.Handle(d.ctx, queue.Lane, queue.Site, records); err != nil {
		return true, err
	}
	return true, d.source.Done(queue, records)
}

const (
	firstPause = 50 * time.Millisecond // a lost compare-and-set is cured at once
	lastPause  = 3 * time.Second       // bounds both the wait after an outage and the rate of log lines
)

// Retry calls attempt until it succeeds or ctx ends. It logs each failure with attrs, and backs off.
func Retry(ctx context.Context, logger *slog.Logger, task string, attempt func() error, attrs ...any) {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return
		}
		logger.With(attrs...).Warn("will retry", "task", task, "in", pause, "error", err)
		_ = model.Sleep(ctx, pause) // the loop's condition sees to it
	}
}
