package logtest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
)

// patience is far longer than anything takes, so that a busy machine fails no test.
const patience = 2 * time.Minute

// Eventually waits until a condition holds.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %s until %s", patience, what)
		}
	}
}

// Hook is called before a batch is kept. Its error is the handler's.
type Hook func(ctx context.Context, queue dispatch.Queue) error

// Consumer keeps what a log hands it, and fails the test if the log breaks the handler's contract.
type Consumer struct {
	tb   testing.TB
	hook Hook
	end  context.CancelFunc
	// Wait returns what Consume did.
	Wait func() error

	mu       sync.Mutex
	owns     func(string) bool // nil between shares
	handling map[dispatch.Queue]bool
	records  map[dispatch.Queue][]string
}

// Consume starts a consumer, which ends with the test at the latest. The hook may be nil.
func Consume(tb testing.TB, log eventlog.Log, hook Hook) *Consumer {
	ctx, end := context.WithCancel(tb.Context())
	c := &Consumer{tb: tb, hook: hook, end: end, handling: map[dispatch.Queue]bool{}, records: map[dispatch.Queue][]string{}}
	result := make(chan error, 1)
	c.Wait = sync.OnceValue(func() error { return <-result })
	go func() { result <- log.Consume(ctx, c) }()
	tb.Cleanup(func() { _ = c.Wait() }) // a test that expects an error has looked at it
	return c
}

// Stop ends the consumer.
func (c *Consumer) Stop() {
	c.tb.Helper()
	c.end()
	if err := c.Wait(); err != nil {
		c.tb.Fatal(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owns != nil || len(c.handling) > 0 {
		c.tb.Error("Consume returned before its handler had")
	}
}

// Own implements eventlog.Handler.
func (c *Consumer) Own(ctx context.Context, owns func(string) bool) {
	c.mu.Lock()
	if c.owns != nil {
		c.tb.Error("two shares overlap")
	}
	c.owns = owns
	c.mu.Unlock()
	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owns = nil
}

// Owns reports whether a site is in the consumer's share.
func (c *Consumer) Owns(site string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owns != nil && c.owns(site)
}

// Handle implements eventlog.Handler.
func (c *Consumer) Handle(ctx context.Context, lane eventlog.Lane, site string, records [][]byte) (err error) {
	queue := dispatch.Queue{Lane: lane, Site: site}
	c.mu.Lock()
	if c.handling[queue] || c.owns != nil && !c.owns(site) {
		c.tb.Errorf("%v is being handled already, or is not in the share", queue)
	}
	c.handling[queue] = true
	c.mu.Unlock()
	if size := len(slices.Concat(records...)); len(records) == 0 || size > dispatch.MaxBatchBytes {
		c.tb.Errorf("a batch has %d records of %d bytes", len(records), size)
	}
	if c.hook != nil {
		err = c.hook(ctx, queue)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.handling, queue)
	if err == nil {
		for _, record := range records {
			c.records[queue] = append(c.records[queue], string(record))
		}
	}
	return err
}

// Records returns what was handled for a site in a lane.
func (c *Consumer) Records(lane eventlog.Lane, site string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.records[dispatch.Queue{Lane: lane, Site: site}])
}

// Want drains a site's lane, and checks that the consumer got exactly these records.
func (c *Consumer) Want(log eventlog.Log, lane eventlog.Lane, site string, want ...string) {
	c.tb.Helper()
	Drain(c.tb, log, lane, site)
	if got := c.Records(lane, site); !slices.Equal(got, want) {
		c.tb.Fatalf("%s of %s got %d records %.12q, want %d: %.12q", lane, site, len(got), got, len(want), want)
	}
}

// Append appends records in order.
func Append(tb testing.TB, log eventlog.Log, lane eventlog.Lane, site string, records ...string) {
	tb.Helper()
	for _, record := range records {
		if err := log.Append(tb.Context(), lane, site, []byte(record)); err != nil {
			tb.Fatal(err)
		}
	}
}

// Drain waits until a site's lane is done.
func Drain(tb testing.TB, log eventlog.Log, lane eventlog.Lane, site string) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	if err := log.Drain(ctx, lane, site); err != nil {
		tb.Fatalf("drain %s of %s: %v", lane, site, err)
	}
}

// Backlog returns a lane's backlog.
func Backlog(tb testing.TB, log eventlog.Log, lane eventlog.Lane, site string) eventlog.Backlog {
	tb.Helper()
	backlog, err := log.Backlog(tb.Context(), lane, site)
	if err != nil {
		tb.Fatal(err)
	}
	return backlog
}
