package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/wire"
)

// IsDamage reports whether a read failed because a block is lost or changed, which no retry and no key cures.
func IsDamage(err error) bool { return errors.Is(err, wire.ErrDamaged) || errors.Is(err, errNoBlock) }

// DiscardDamaged gives up a day's damaged blocks and shelves. It calls also with each, in the same commit.
func (w *Writer) DiscardDamaged(ctx context.Context, number model.Day, also func(tx *ledger.Tx, what string, events Span)) error {
	return w.change(ctx, func(c *change) error {
		day, _, err := w.Day(ctx, number)
		if IsDamage(err) {
			var lost int
			if day, lost, err = w.relist(ctx, number); err == nil {
				also(c.tx, fmt.Sprintf("a list of blocks on %s, which was made anew and lacks %d of them", number, lost), wholeDay(number))
				day.Revision = c.tx.Version
			}
		}
		if err != nil {
			return err
		}
		for _, block := range slices.Clone(day.Blocks) {
			if err := w.load(ctx, number, []Block{block}, func([]model.Event) {}); IsDamage(err) {
				day.Blocks, day.Revision = slices.DeleteFunc(day.Blocks, func(other Block) bool { return other == block }), c.tx.Version
				c.tx.Garbage = append(c.tx.Garbage, block.BlockID)
				also(c.tx, fmt.Sprintf("block %s, on %s, which held %d events", BlockRef("", block.BlockID).Key, number, block.Events), block.Span)
			} else if err != nil {
				return err
			}
		}
		return c.put(day)
	})
}

func wholeDay(day model.Day) Span {
	return Span{day.UTC().UnixMilli(), (day + 1).UTC().UnixMilli() - 1}
}

// relist lists a day whose shelves cannot be read, from the events in every block that is older than they are.
// It may find replaced blocks too, which is harmless: copies of an event count once.
func (a *Archive) relist(ctx context.Context, number model.Day) (day Day, lost int, err error) {
	if day, _, err = a.row(ctx, number); err != nil || day.Shelves == nil {
		return day, 0, cmp.Or(err, errNoBlock)
	}
	head, err := ledger.Read(ctx, a.store, a.siteID)
	lastShelf := day.Shelves[len(day.Shelves)-1].Number
	var found []Block
	for first := int64(0); err == nil && first < lastShelf; first += blocksPerPartition {
		err = a.store.Scan(ctx, store.Range{Partition: BlockRef(a.siteID, ledger.BlockID{Number: first}).Partition}, func(key string, sealed []byte) error {
			id, err := blockID(key)
			listed := slices.ContainsFunc(day.Blocks, func(block Block) bool { return block.BlockID == id })
			if err != nil || listed || id.Number >= lastShelf || slices.Contains(head.Garbage, id) {
				return err
			}
			events, err := a.decode(sealed, nil)
			if err == nil && len(events) > 0 && model.UTCDay(events[0].Millis) == number {
				found = append(found, Block{id, Span{events[0].Millis, events[len(events)-1].Millis}, len(events), len(sealed)})
			}
			if IsDamage(err) { // also a sound shelf
				return nil
			}
			return err
		})
	}
	day.Blocks = append(found, day.Blocks...)
	return day, max(0, len(day.Shelves)*blocksPerShelf-len(found)), err
}
