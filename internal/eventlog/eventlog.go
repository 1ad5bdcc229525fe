// Package eventlog is the port between collectors and workers: a durable queue for each site and lane.
// Pebble and Kafka implement it, and logtest holds both to this contract.
package eventlog

import (
	"context"
	"time"
)

// MaxRecordBytes is the largest record that every adapter takes.
const MaxRecordBytes = 900 << 10

// Lane keeps history from delaying what is being read now.
type Lane uint8

// The lanes. Their values are stored.
const (
	Live Lane = iota
	Backfill
)

// Lanes lists every lane.
var Lanes = []Lane{Live, Backfill}

func (l Lane) String() string { return [...]string{"live", "backfill"}[l] }

// Handler is a worker's side of the log.
type Handler interface {
	// Own is called whenever sites are shared out anew, before any Handle of that share. It runs
	// until ctx ends, which is when the share is withdrawn, beside the calls to Handle. The next
	// share starts only after it and they have returned. Both lanes of a site have one owner.
	Own(ctx context.Context, owns func(site string) bool)
	// Handle receives a site's next records in order: all that wait, up to about 4 MiB. Calls for one
	// site and lane never overlap; others run beside them. After nil the records are done, though
	// a crash may deliver them again. After an error they are offered again, with back-off, for ever.
	Handle(ctx context.Context, lane Lane, site string, records [][]byte) error
}

// Backlog describes what was appended and is not yet done.
type Backlog struct {
	Records int64
	// Age is how long ago everything appended was last known to be done: the wait of the oldest
	// waiting record, or with none the age of the observation.
	Age time.Duration
}

// Log carries opaque records. An error that a retry may cure has the code model.Unavailable.
type Log interface {
	// Append returns nil once the record is durable. Concurrent calls share their flushes.
	Append(ctx context.Context, lane Lane, site string, record []byte) error
	// Consume feeds handler until ctx ends. It returns early only if records were lost.
	Consume(ctx context.Context, handler Handler) error
	// Drain returns once all that any node appended for the site before the call is done.
	Drain(ctx context.Context, lane Lane, site string) error
	// Backlog is cheap enough to call for every report. It may include sites that share a queue
	// with this one. The empty site means all sites.
	Backlog(ctx context.Context, lane Lane, site string) (Backlog, error)
	// Ready returns the reason why appends are expected to fail, or nil. It is as cheap as Backlog.
	Ready(ctx context.Context) error
}
