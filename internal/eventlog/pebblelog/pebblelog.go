// Package pebblelog is the embedded log. Each site and lane is a run of consecutive numbers in
// Pebble: Append adds at its tail, and what is done is deleted from its head.
package pebblelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
	"byline/internal/model"
	"byline/internal/store/pebbledb"
)

const (
	// defaultMinFreeBytes leaves room to archive what waits, and for Pebble to compact.
	defaultMinFreeBytes = 1 << 30
	cacheBytes          = 4 << 20 // a record is read once
)

// Options are optional.
type Options struct {
	FS     vfs.FS // nil: the disk
	Logger *slog.Logger
	// MinFreeBytes is the free space under which Append refuses. The default is 1 GiB.
	MinFreeBytes uint64
}

// Log implements eventlog.Log in one directory.
type Log struct {
	db           *pebbledb.DB
	dir          string
	minFreeBytes uint64
	diskFull     atomic.Bool
	doneBytes    atomic.Uint64 // deleted since the last compaction
	writers      [2]writer
	consumer     chan struct{} // held by the one Consume that is being fed

	closing    <-chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup

	mu         sync.Mutex
	queues     map[dispatch.Queue]*queue
	dispatcher *dispatch.Dispatcher // nil while nobody consumes
}

var _ eventlog.Log = (*Log)(nil)

// queue numbers a site's records: head <= tail <= next.
type queue struct {
	head     uint64        // the first that is not done
	tail     uint64        // the first that is not durable
	next     uint64        // the first that is not given out
	oldest   time.Time     // when head was appended, if it waits
	advanced chan struct{} // closed and replaced when head moves
}

// Open opens or creates the log in dir.
func Open(dir string, opts Options) (*Log, error) {
	options := &pebble.Options{CacheSize: cacheBytes}
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	db, err := pebbledb.Open(dir, opts.FS, opts.Logger, options)
	if err != nil {
		return nil, err
	}
	l := &Log{
		db: db, dir: dir, minFreeBytes: cmp.Or(opts.MinFreeBytes, defaultMinFreeBytes),
		consumer: make(chan struct{}, 1), queues: map[dispatch.Queue]*queue{},
	}
	if err := l.findQueues(); err != nil {
		return nil, errors.Join(fmt.Errorf("read the log in %s: %w", dir, err), db.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	l.closing, l.stop = ctx.Done(), stop
	l.checkDisk()
	l.background.Go(func() { every(ctx, diskCheckInterval, l.checkDisk) })
	l.background.Go(func() { every(ctx, reclaimInterval, func() { l.reclaim(ctx) }) })
	return l, nil
}

// Close ends Consume and Drain, waits for running appends, and releases the directory.
func (l *Log) Close() error {
	l.stop()
	l.background.Wait()
	return l.db.Close()
}

// Consume implements eventlog.Log. A second call waits for the first to end.
func (l *Log) Consume(ctx context.Context, handler eventlog.Handler) error {
	select {
	case l.consumer <- struct{}{}:
		defer func() { <-l.consumer }()
	case <-ctx.Done():
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	dispatcher := dispatch.Start(ctx, handler, func(string) bool { return true }, source{l}, l.db.Logger)
	l.mu.Lock()
	l.dispatcher = dispatcher
	for name := range l.queues {
		dispatcher.Wake(name)
	}
	l.mu.Unlock()

	select {
	case <-ctx.Done():
	case <-l.closing:
	}
	cancel()
	l.mu.Lock()
	l.dispatcher = nil
	l.mu.Unlock()
	dispatcher.Wait()
	return nil
}

// Drain implements eventlog.Log.
func (l *Log) Drain(ctx context.Context, lane eventlog.Lane, site string) error {
	name := dispatch.Queue{Lane: lane, Site: site}
	now := l.state(name)
	for target := now.tail; now.head < target; now = l.state(name) {
		select {
		case <-now.advanced:
		case <-l.closing:
			return model.Errorf(model.Unavailable, "the server is shutting down")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Backlog implements eventlog.Log. It is exact.
func (l *Log) Backlog(_ context.Context, lane eventlog.Lane, site string) (eventlog.Backlog, error) {
	var backlog eventlog.Backlog
	add := func(q queue) {
		if q.head < q.tail {
			backlog.Records += int64(q.tail - q.head)
			backlog.Age = max(backlog.Age, time.Since(q.oldest))
		}
	}
	if site != "" {
		add(l.state(dispatch.Queue{Lane: lane, Site: site}))
		return backlog, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, q := range l.queues {
		if name.Lane == lane {
			add(*q)
		}
	}
	return backlog, nil
}

// state returns a copy of a queue, which is empty if nothing was ever appended.
func (l *Log) state(name dispatch.Queue) queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if q := l.queues[name]; q != nil {
		return *q
	}
	return queue{}
}
