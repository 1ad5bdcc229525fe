package archive

import (
	"cmp"
	"context"
	"slices"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

// Tidy merges the small blocks of days that expect no more events.
func (w *Writer) Tidy(ctx context.Context, days model.Runs) error {
	small := func(block Block) bool { return block.Events < smallBlockEvents }
	for number := range days.All() {
		day, _, err := w.Day(ctx, model.Day(number))
		if err == nil && countFunc(day.Blocks, small) > 1 {
			err = w.change(ctx, func(c *change) error {
				latest, _, err := w.Day(ctx, day.Day)
				if err != nil {
					return err
				}
				return c.rewrite(ctx, latest, small, nil, nil)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Purge removes erased events from a day's blocks, a block at a time so that live events get their turn.
// It does nothing, and returns false, if anything was erased after the version that reports reflect:
// a recompute needs the erased events to find their raw documents.
func (w *Writer) Purge(ctx context.Context, number model.Day, reflected int64) (done bool, err error) {
	clean := map[ledger.BlockID]bool{}
	for current := true; current && !done && err == nil; {
		err = w.change(ctx, func(c *change) error {
			day, erased, err := w.Day(ctx, number)
			if current = c.tx.Erasing == 0 && c.tx.ErasedVersion <= reflected; err != nil || !current {
				return err
			}
			at := slices.IndexFunc(day.Blocks, func(block Block) bool { return !clean[block.BlockID] })
			if done = at < 0; done {
				c.tx.Erased = c.tx.Erased.Without(int(number), int(number))
				return nil
			}
			clean[day.Blocks[at].BlockID] = true
			return c.sift(ctx, number, day.Blocks[at], erased.Has)
		})
	}
	return done, err
}

// Drop removes a whole day. It calls also in the same commit.
func (w *Writer) Drop(ctx context.Context, number model.Day, also func(*ledger.Tx)) error {
	return w.change(ctx, func(c *change) error {
		day, _, err := w.Day(ctx, number)
		for _, block := range day.Blocks {
			c.tx.Garbage = append(c.tx.Garbage, block.BlockID)
		}
		day.Blocks = nil
		also(c.tx)
		return cmp.Or(err, c.put(day))
	})
}

// Sweep deletes the blocks that the last change replaced. Any next change does so too.
func (w *Writer) Sweep(ctx context.Context) error {
	if len(w.ledger.Head().Garbage) == 0 {
		return nil
	}
	return w.change(ctx, func(*change) error { return nil })
}

// Destroy deletes every block, and every row of the ledger but its head.
func (w *Writer) Destroy(ctx context.Context) error {
	var partitions, keys []string
	for number := int64(0); number <= w.ledger.Head().Blocks; number += blocksPerPartition {
		partitions = append(partitions, BlockRef(w.siteID, ledger.BlockID{Number: number}).Partition)
	}
	if err := w.store.Drop(ctx, w.ledger.Stamp(), partitions); err != nil {
		return err
	}
	err := w.store.List(ctx, store.Range{Partition: ledger.Partition(w.siteID)}, func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	})
	const rowsPerCommit = 200
	for some := range slices.Chunk(keys, rowsPerCommit) {
		if err != nil {
			break
		}
		err = w.ledger.Update(ctx, func(tx *ledger.Tx) error {
			for _, key := range some {
				tx.Rows[key] = nil
			}
			return nil
		})
	}
	return err
}
