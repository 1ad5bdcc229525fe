package kafkalog

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"byline/internal/eventlog/dispatch"
)

const (
	recordOverhead = 64   // what a buffered record costs beside its bytes
	maxNoteBytes   = 4000 // brokers refuse a commit's metadata above 4,096
)

// buffer sorts what was read from one partition, and is not yet done, by site.
type buffer struct {
	limit int
	freed chan struct{}

	mu    sync.Mutex
	size  int
	read  int64 // the offset after the last record added
	sites map[string][]record
}

type record struct {
	offset int64
	value  []byte
}

// progress is committed beside the offset, which cannot pass a failing site's first record.
// It lets Drain see that the partition's other sites are done.
type progress struct {
	Read    int64            `json:"read"`
	Waiting map[string]int64 `json:"waiting,omitempty"` // each site's first offset below Read that is not done
}

func newBuffer(start int64, limit int) *buffer {
	return &buffer{limit: limit, freed: make(chan struct{}, 1), read: start, sites: map[string][]record{}}
}

// add waits for room, and returns false if ctx ended first. It copies value, which would keep a whole fetch in memory.
func (b *buffer) add(ctx context.Context, site string, offset int64, value []byte) bool {
	b.mu.Lock()
	for b.size >= b.limit {
		b.mu.Unlock()
		select {
		case <-b.freed:
		case <-ctx.Done():
			return false
		}
		b.mu.Lock()
	}
	defer b.mu.Unlock()
	b.sites[site] = append(b.sites[site], record{offset, bytes.Clone(value)})
	b.size += len(value) + recordOverhead
	b.read = offset + 1
	return true
}

func (b *buffer) peek(site string) (values [][]byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := 0
	for _, record := range b.sites[site] {
		if size += len(record.value); size > dispatch.MaxBatchBytes && len(values) > 0 {
			break
		}
		values = append(values, record.value)
	}
	return values
}

func (b *buffer) remove(site string, count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	records := b.sites[site]
	for _, record := range records[:count] {
		b.size -= len(record.value) + recordOverhead
	}
	clear(records[:count])
	if b.sites[site] = records[count:]; count == len(records) {
		delete(b.sites, site)
	}
	notify(b.freed)
}

// position returns the end of the prefix that is done, with the progress as its note if that fits.
func (b *buffer) position() position {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, detail := position{offset: b.read}, progress{Read: b.read, Waiting: map[string]int64{}}
	for site, records := range b.sites {
		at.offset = min(at.offset, records[0].offset)
		detail.Waiting[site] = records[0].offset
	}
	if note, err := json.Marshal(detail); err == nil && len(note) <= maxNoteBytes {
		at.note = string(note)
	}
	return at
}

// doneBefore returns the offset below which a site's records are all done.
func (p position) doneBefore(site string) int64 {
	var detail progress
	if json.Unmarshal([]byte(p.note), &detail) != nil { // none fitted, or an operator moved the group
		return max(p.offset, 0)
	}
	if first, waits := detail.Waiting[site]; waits {
		return first
	}
	return detail.Read
}
