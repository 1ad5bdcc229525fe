package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"byline/internal/ledger"
	"byline/internal/store"
)

// A day's row is rewritten by every commit, so it lists few blocks itself. The older entries of a large
// day go on shelves: immutable rows, which are numbered and deleted as blocks are.
const (
	blocksPerShelf = 256
	// Enough for three days of 100 million events.
	rememberedShelves = 128
)

// unshelve puts the entries on a day's shelves in front of its others.
func (a *Archive) unshelve(ctx context.Context, day *Day) error {
	var shelved []Block
	for _, id := range day.Shelves {
		blocks, known := a.shelves.Get(id)
		if !known {
			ref := BlockRef(a.siteID, id)
			values, err := a.store.Get(ctx, []store.Ref{ref})
			if err != nil {
				return err
			}
			var shelf []byte
			if err = errNoBlock; values[0] != nil {
				shelf, err = a.box.Open(values[0])
			}
			if err == nil {
				err = json.Unmarshal(shelf, &blocks)
			}
			if err != nil {
				return fmt.Errorf("cannot read the list of blocks %s of site %s, on %s: %w", ref.Key, a.siteID, day.Day, err)
			}
			a.shelves.Add(id, blocks)
		}
		shelved = append(shelved, blocks...)
	}
	day.shelved, day.Blocks = shelved, slices.Concat(shelved, day.Blocks)
	return nil
}

// ForgetShelves has them read from the store again, so that a check sees what others would.
func (a *Archive) ForgetShelves() { a.shelves.Purge() }

// put stores a day's row, keeping the shelves that are still true of it.
func (c *change) put(day Day) (err error) {
	kept := 0
	for kept < len(day.shelved) && kept < len(day.Blocks) && day.shelved[kept] == day.Blocks[kept] {
		kept++
	}
	kept /= blocksPerShelf
	c.tx.Garbage = append(c.tx.Garbage, day.Shelves[kept:]...)
	day.Shelves, day.Blocks = slices.Clone(day.Shelves[:kept]), day.Blocks[kept*blocksPerShelf:]
	// The latest entries stay in the row, as small blocks among them are soon merged.
	for ; len(day.Blocks) >= blocksPerShelf+4*mergeFanIn; day.Blocks = day.Blocks[blocksPerShelf:] {
		shelf, err := json.Marshal(day.Blocks[:blocksPerShelf])
		if err != nil {
			return err
		}
		day.Shelves = append(day.Shelves, c.keep(c.box.Seal(shelf)))
	}
	if c.tx.Rows[dayKey(day.Day)] = nil; len(day.Blocks)+len(day.Shelves) > 0 {
		c.tx.Rows[dayKey(day.Day)], err = json.Marshal(day)
	}
	return err
}

// keep gives a value the next number, to be written before the commit.
func (c *change) keep(value []byte) ledger.BlockID {
	id := ledger.BlockID{Number: c.tx.Blocks, Epoch: c.tx.Epoch}
	c.tx.Blocks++
	c.blocks = append(c.blocks, store.Row{Ref: BlockRef(c.siteID, id), Value: value})
	return id
}
