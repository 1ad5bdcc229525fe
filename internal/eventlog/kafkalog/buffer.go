package kafkalog

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"byline/internal/eventlog/dispatch"
)

const (
	recordOverhead = 64 // what a buffered record costs beside its bytes
	// A site with an eighth of a full buffer gives it up. So eight sites of a partition can fail or
	// import without stalling the rest, and many small ones never make it be read over and over.
	hogShare = 8
)

// buffer sorts what was read from one partition, and is not yet done, by site.
type buffer struct {
	limit int
	freed chan struct{}

	mu    sync.Mutex
	size  int
	read  int64 // the offset after the last record seen
	sites map[string]*siteQueue
}

// siteQueue is a site's waiting records: those of the gap, which are only in Kafka, and then the buffered ones.
type siteQueue struct {
	gap     gap
	records []record
	size    int
	offered mark // the last record of the batch being handled
}

// gap is a stretch of a partition that ends with one of the site's records.
type gap struct {
	from mark
	to   int64
}

func (g gap) empty() bool { return g.from.Offset >= g.to }

type record struct {
	mark
	value []byte
}

// recordOf copies the value, which would keep a whole fetch in memory.
func recordOf(message *sarama.ConsumerMessage) record {
	return record{mark{message.Offset, message.Timestamp.UnixMilli()}, bytes.Clone(message.Value)}
}

func newBuffer(start int64, limit int) *buffer {
	return &buffer{limit: limit, freed: make(chan struct{}, 1), read: start, sites: map[string]*siteQueue{}}
}

// add waits for room, and returns false if ctx ended first.
func (b *buffer) add(ctx context.Context, site string, next record) bool {
	b.mu.Lock()
	for b.size >= b.limit && !b.evictHog() {
		b.mu.Unlock()
		select {
		case <-b.freed:
		case <-ctx.Done():
			return false
		}
		b.mu.Lock()
	}
	defer b.mu.Unlock()
	q := b.sites[site]
	if q == nil {
		q = &siteQueue{}
		b.sites[site] = q
	}
	q.records = append(q.records, next)
	b.resize(q, len(next.value)+recordOverhead)
	b.read = next.Offset + 1
	return true
}

// pass notes a record that is already done.
func (b *buffer) pass(offset int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read = offset + 1
}

func (b *buffer) resize(q *siteQueue, change int) {
	q.size += change
	b.size += change
}

// evictHog turns the largest site's records into its gap, if they are a large part of the buffer.
func (b *buffer) evictHog() bool {
	hog := &siteQueue{}
	for _, q := range b.sites {
		if q.size > hog.size {
			hog = q
		}
	}
	if hog.size*hogShare < b.size {
		return false
	}
	hog.gap, hog.records = gap{hog.first(), hog.records[len(hog.records)-1].Offset + 1}, nil
	b.resize(hog, -hog.size)
	return true
}

func (q *siteQueue) first() mark {
	if q.gap.empty() {
		return q.records[0].mark
	}
	return q.gap.from
}

// peek returns a site's next batch. It calls reread, without the lock, for the first records of a gap.
func (b *buffer) peek(site string, reread func(gap) ([]record, error)) (values [][]byte, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.sites[site]
	if q == nil {
		return nil, nil
	}
	records := q.records
	if missing := q.gap; !missing.empty() {
		b.mu.Unlock()
		records, err = reread(missing)
		b.mu.Lock()
	}
	size := 0
	for _, record := range records {
		if size += len(record.value); size > dispatch.MaxBatchBytes && len(values) > 0 {
			break
		}
		values, q.offered = append(values, record.value), record.mark
	}
	return values, err
}

// done removes the batch that peek last returned, which may have been evicted since.
func (b *buffer) done(site string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.sites[site]
	q.gap.from = mark{q.offered.Offset + 1, q.offered.Millis}
	q.records = slices.DeleteFunc(q.records, func(r record) bool {
		handled := r.Offset <= q.offered.Offset
		if handled {
			b.resize(q, -len(r.value)-recordOverhead)
		}
		return handled
	})
	if q.gap.empty() && len(q.records) == 0 {
		delete(b.sites, site)
	}
	notify(b.freed)
}

func (b *buffer) progress() progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := progress{Read: b.read, Waiting: make(map[string]mark, len(b.sites))}
	for site, q := range b.sites {
		now.Waiting[site] = q.first()
	}
	return now
}
