package rollup

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	flushBytes = 4 << 20
	// A smaller flush takes the engine under 10 ms.
	heavyBytes = 64 << 10
	// Enough to keep the engine busy while the next documents are made.
	flushesInFlight = 3
	// The engine creates several indices in the time of one.
	indicesPerFlush = 16
	// More live events are expected for this long after the last.
	liveFor = 2 * time.Second
)

// output takes one generation's documents to the engine.
type output struct {
	*Site
	generation model.Generation
	seed       uint64
	void       []byte
	live       bool // its documents are the tail's

	ctx     context.Context // ends when a flush fails
	flushes *errgroup.Group
	bulks   map[layout.Period]*engine.Bulk
	bytes   int
	// intents are stored before the documents that they list are sent, and outcomes after all were.
	intents, outcomes []store.Row
	tokens            map[layout.Period]func() (string, error)
	id                [16]byte
}

func (s *Site) newOutput(ctx context.Context, generation model.Generation) *output {
	o := &output{
		Site: s, generation: generation, seed: xxh3.HashString(generation.ID), void: voidDocument(generation),
		bulks: map[layout.Period]*engine.Bulk{}, tokens: map[layout.Period]func() (string, error){},
	}
	o.flushes, o.ctx = errgroup.WithContext(ctx)
	o.flushes.SetLimit(flushesInFlight)
	return o
}

// token returns a function that creates a period's index if need be. The index then counts as used.
func (o *output) token(period layout.Period) func() (string, error) {
	if o.tokens[period] == nil {
		o.tokens[period] = sync.OnceValues(func() (string, error) { return o.Indices.Ensure(o.ctx, layout.IndexOf(o.generation, period)) })
	}
	return o.tokens[period]
}

// idPrefix begins the ids of a bucket's documents. Ids that rise with time are quicker to look up.
func idPrefix(grain layout.Grain, number int) uint32 {
	return uint32(slices.Index([]layout.Grain{layout.Raw, layout.Slot, layout.Hour, layout.Day, layout.Pages}, grain))<<24 | uint32(number)
}

// put queues a document. It reports whether it is time to flush.
func (o *output) put(period layout.Period, prefix uint32, key uint64, version int64, document []byte) (full bool) {
	var id [12]byte // the engine stores URL-safe base 64 as the bytes that it stands for
	binary.BigEndian.PutUint32(id[:], prefix)
	binary.BigEndian.PutUint64(id[4:], key)
	base64.RawURLEncoding.Encode(o.id[:], id[:])
	if o.bulks[period] == nil {
		o.bulks[period] = &engine.Bulk{}
	}
	o.bulks[period].Put(o.id[:], version, document)
	o.bytes += len(document) + len(o.id)
	return o.bytes >= flushBytes
}

// flush starts to send what is queued.
func (o *output) flush() error {
	intents, bulks, heavy := o.intents, o.bulks, o.bytes >= heavyBytes
	o.intents, o.bulks, o.bytes = nil, map[layout.Period]*engine.Bulk{}, 0
	tokens := map[layout.Period]func() (string, error){}
	for period := range bulks {
		tokens[period] = o.token(period)
	}
	o.flushes.Go(func() error {
		// A successor reads the intents after it takes over, so it knows of whatever this writer may still send.
		if len(intents) > 0 {
			if err := cmp.Or(o.ledger.Store.Write(o.ctx, o.ledger.Stamp(), intents), o.ledger.Confirm(o.ctx)); err != nil {
				return err
			}
		}
		return o.Turns.Do(o.ctx, o.customerID, heavy, func() error {
			if heavy && !o.live && time.Since(time.UnixMilli(o.lastLive.Load())) < liveFor {
				if err := o.besideLive.Acquire(o.ctx, 1); err != nil {
					return err
				}
				defer o.besideLive.Release(1)
			}
			var writes errgroup.Group
			writes.SetLimit(indicesPerFlush)
			for period, bulk := range bulks {
				writes.Go(func() error { return o.send(layout.IndexOf(o.generation, period), tokens[period], bulk) })
			}
			return writes.Wait()
		})
	})
	return context.Cause(o.ctx)
}

func (o *output) send(index layout.Index, ensure func() (string, error), bulk *engine.Bulk) error {
	token, err := ensure()
	if err == nil {
		err = o.Indices.Write(o.ctx, index.Alias(o.Indices.Prefix, token), bulk)
	}
	if engine.Refused(err, engine.IndexNotFound) {
		o.Indices.Forget(index)
	}
	return err
}

// finish returns once every document is stored, with the indices that were used. It waits for the
// flushes also after failure, which it passes on.
func (o *output) finish(failure error) (used map[layout.Period]string, err error) {
	if failure == nil {
		failure = o.flush()
	}
	if err := cmp.Or(o.flushes.Wait(), failure); err != nil {
		return nil, err
	}
	used = map[layout.Period]string{}
	for period, token := range o.tokens {
		used[period], _ = token() // its failure was a flush's, or a manifest's
	}
	return used, nil
}

// publish makes a generation's documents searchable, and then commits what that changes.
func (s *Site) publish(ctx context.Context, generation model.Generation, used map[layout.Period]string, patience <-chan struct{},
	change func(*ledger.Tx, *ledger.Progress),
) error {
	var aliases []string
	for _, period := range slices.Sorted(maps.Keys(used)) {
		aliases = append(aliases, layout.IndexOf(generation, period).Alias(s.Indices.Prefix, used[period]))
	}
	if err := s.refresher.refresh(ctx, aliases, patience); err != nil {
		return err
	}
	return s.change(ctx, generation.ID, func(tx *ledger.Tx, progress *ledger.Progress) {
		for period, token := range used {
			progress.Adopt(tx.Version, period, token)
		}
		progress.Published = tx.Version
		change(tx, progress)
	})
}
