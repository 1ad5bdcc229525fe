package archive

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/internal/wire"
)

const (
	// A full block is about 600 KB: large enough to compress well, small enough for Cassandra.
	maxBlockEvents = 32_768
	maxBlockBytes  = 1 << 20
	// Smaller blocks are merged, this many of a like size at a time, so each event is rewritten at most thrice.
	smallBlockEvents = 4096
	mergeFanIn       = 16
)

// Writer changes a site's archive.
type Writer struct {
	*Archive
	ledger *ledger.Writer
}

// NewWriter returns the writer, after deleting the blocks that earlier epochs wrote and never committed.
func NewWriter(ctx context.Context, l *ledger.Writer, box vault.Box) (*Writer, error) {
	w := &Writer{Archive: Open(l.Store, box, l.SiteID), ledger: l}
	for next := l.Head().Blocks; ; next += blocksPerPartition - next%blocksPerPartition {
		first := BlockRef(w.siteID, ledger.BlockID{Number: next})
		var orphans []store.Row
		err := w.store.Scan(ctx, store.Range{Partition: first.Partition, From: first.Key}, func(key string, _ []byte) error {
			id, err := blockID(key)
			if id.Epoch < l.Head().Epoch {
				orphans = append(orphans, store.Row{Ref: BlockRef(w.siteID, id)})
			}
			return err
		})
		if err == nil && len(orphans) > 0 {
			err = w.store.Write(ctx, l.Stamp(), orphans)
		}
		if err != nil || len(orphans) == 0 {
			return w, err
		}
	}
}

// Append stores events, which it may reorder and overwrite, less those that are erased.
// It calls also in the same commit, with the events that it kept.
func (w *Writer) Append(ctx context.Context, events []model.Event, also func(tx *ledger.Tx, kept []model.Event)) error {
	sortEvents(events)
	return w.change(ctx, func(c *change) error {
		kept := events[:0]
		for rest := events; len(rest) > 0; {
			number := model.UTCDay(rest[0].Millis)
			count, _ := slices.BinarySearchFunc(rest, number+1, func(e model.Event, day model.Day) int { return int(model.UTCDay(e.Millis) - day) })
			day, erased, err := w.Day(ctx, number)
			if err != nil {
				return err
			}
			before := len(kept)
			for i := range rest[:count] {
				if !erased.Has(&rest[i]) {
					kept = append(kept, rest[i])
				}
			}
			if err := c.add(ctx, day, kept[before:]); err != nil {
				return err
			}
			rest = rest[count:]
		}
		also(c.tx, kept)
		return nil
	})
}

// change is a commit to the archive. Blocks are durable before the ledger lists them,
// and are deleted only after it has stopped listing them.
type change struct {
	*Writer
	tx     *ledger.Tx
	blocks []store.Row
}

func (w *Writer) change(ctx context.Context, build func(*change) error) error {
	return w.ledger.Update(ctx, func(tx *ledger.Tx) error {
		c := &change{Writer: w, tx: tx}
		for _, id := range tx.Garbage {
			c.blocks = append(c.blocks, store.Row{Ref: BlockRef(w.siteID, id)})
		}
		tx.Garbage = nil
		if err := build(c); err != nil || len(c.blocks) == 0 {
			return err
		}
		return w.store.Write(ctx, w.ledger.Stamp(), c.blocks)
	})
}

func (c *change) add(ctx context.Context, day Day, sorted []model.Event) error {
	if len(sorted) == 0 {
		return nil
	}
	for alike := range model.Stretches(sorted, func(a, b *model.Event) bool { return a.Source == b.Source }) {
		origin, brought := model.Origin(alike[0].Source), Brought{Span{alike[0].Millis, alike[len(alike)-1].Millis}, c.tx.Version}
		if known, ok := day.Origins[origin]; ok {
			brought = Brought{Span{min(brought.First, known.First), max(brought.Last, known.Last)}, known.Since}
		}
		if day.Origins[origin] = brought; strings.HasSuffix(origin, model.RotatingSuffix) {
			c.tx.Rotating = c.tx.Rotating.With(int(day.Day), int(day.Day))
		}
	}
	day.Revision = c.tx.Version
	events, stretch := len(sorted), day.Day-day.Day%ledger.StretchDays
	for _, block := range day.Blocks {
		events += block.Events
	}
	c.tx.Busiest[stretch] = max(c.tx.Busiest[stretch], events)

	sizeClass := func(events int) int { return (bits.Len(uint(events)) - 1) / 4 }
	for class := range sizeClass(smallBlockEvents) {
		if countFunc(day.Blocks, func(block Block) bool { return sizeClass(block.Events) == class }) >= mergeFanIn {
			// A damaged block stays for a check to name, and must not keep new events out.
			if err := c.rewrite(ctx, day, func(block Block) bool { return sizeClass(block.Events) <= class }, sorted, nil); !IsDamage(err) {
				return err
			}
			break
		}
	}
	day.Blocks = append(day.Blocks, c.encode(sorted)...)
	return c.put(day)
}

func countFunc(blocks []Block, match func(Block) bool) (n int) {
	for _, block := range blocks {
		if match(block) {
			n++
		}
	}
	return n
}

// sift drops some events from a block, if its day still has it.
func (c *change) sift(ctx context.Context, number model.Day, block Block, dropped func(*model.Event) bool) error {
	day, _, err := c.Day(ctx, number)
	if err != nil {
		return err
	}
	return c.rewrite(ctx, day, func(other Block) bool { return other == block }, nil, dropped)
}

// rewrite replaces the chosen blocks of a day by blocks of their events, with some added and some dropped.
func (c *change) rewrite(ctx context.Context, day Day, chosen func(Block) bool, added []model.Event, dropped func(*model.Event) bool) error {
	replaced := slices.DeleteFunc(slices.Clone(day.Blocks), func(block Block) bool { return !chosen(block) })
	if len(replaced) == 0 {
		return nil
	}
	var events []model.Event
	if err := c.load(ctx, day.Day, replaced, func(block []model.Event) { events = append(events, block...) }); err != nil {
		return err
	}
	if events = append(events, added...); dropped != nil {
		events = slices.DeleteFunc(events, func(event model.Event) bool { return dropped(&event) })
	}
	if len(replaced) == 1 && added == nil && len(events) == replaced[0].Events {
		return nil
	}
	sortEvents(events)
	for _, block := range replaced {
		c.tx.Garbage = append(c.tx.Garbage, block.BlockID)
	}
	at := slices.IndexFunc(day.Blocks, chosen)
	day.Blocks = slices.Insert(slices.DeleteFunc(day.Blocks, chosen), at, c.encode(events)...)
	return c.put(day)
}

// encode turns sorted events into new blocks.
func (c *change) encode(sorted []model.Event) []Block {
	if len(sorted) == 0 {
		return nil
	}
	var sealed []byte
	if len(sorted) <= maxBlockEvents {
		encoded := make(wire.Writer, 0, 512+48*len(sorted))
		encoded.Events(sorted)
		sealed = c.box.Seal(encoded)
	}
	if sealed == nil || len(sealed) > maxBlockBytes {
		return append(c.encode(sorted[:len(sorted)/2]), c.encode(sorted[len(sorted)/2:])...)
	}
	return []Block{{c.keep(sealed), Span{sorted[0].Millis, sorted[len(sorted)-1].Millis}, len(sorted), len(sealed)}}
}
