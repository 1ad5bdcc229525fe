package pebblelog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
)

// writer commits one lane's groups, one at a time and in order. While a group is being
// flushed, the next one fills.
type writer struct {
	flushing sync.Mutex
	mu       sync.Mutex
	filling  *group
}

// group is the records that share a flush. The Append that began it commits it.
type group struct {
	batch   *pebble.Batch
	began   time.Time
	tails   map[dispatch.Queue]uint64
	flushed chan struct{}
	err     error
}

// Append implements eventlog.Log.
func (l *Log) Append(ctx context.Context, lane eventlog.Lane, site string, record []byte) error {
	if err := eventlog.CheckRecord(site, record); err != nil {
		return err
	}
	if err := l.Ready(ctx); err != nil {
		return err
	}
	return l.db.Use(ctx, func() error {
		g, first := l.join(dispatch.Queue{Lane: lane, Site: site}, record)
		if first {
			l.flush(&l.writers[lane], g)
		}
		<-g.flushed
		return g.err
	})
}

// join numbers a record and adds it to the group that is filling.
func (l *Log) join(name dispatch.Queue, record []byte) (g *group, first bool) {
	w := &l.writers[name.Lane]
	w.mu.Lock()
	defer w.mu.Unlock()
	if first = w.filling == nil; first {
		w.filling = &group{batch: l.db.NewBatch(), began: time.Now(), tails: map[dispatch.Queue]uint64{}, flushed: make(chan struct{})}
	}
	g = w.filling

	l.mu.Lock()
	q := l.queues[name]
	if q == nil {
		q = &queue{advanced: make(chan struct{})}
		l.queues[name] = q
	}
	number := q.next
	q.next++
	l.mu.Unlock()

	g.tails[name] = number + 1
	g.err = errors.Join(g.err, g.batch.Set(recordKey(name, number), recordValue(g.began, record), nil))
	return g, first
}

// flush commits a group, and only then shows it to the consumer: Pebble itself shows a write
// before its fsync. A failed write to Pebble's log ends the process, so the numbers have no gaps.
func (l *Log) flush(w *writer, g *group) {
	defer close(g.flushed)
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.mu.Lock()
	w.filling = nil
	w.mu.Unlock()

	if g.err = errors.Join(g.err, g.batch.Commit(pebble.Sync), g.batch.Close()); g.err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, tail := range g.tails {
		q := l.queues[name]
		if q.head == q.tail {
			q.oldest = g.began
		}
		q.tail = tail
		if l.dispatcher != nil {
			l.dispatcher.Wake(name)
		}
	}
}
