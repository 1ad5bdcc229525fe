package archive

import (
	"context"
	"errors"
	"slices"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/wire"
)

// IsDamage reports whether a read failed because a block is lost or changed, which no retry and no key cures.
func IsDamage(err error) bool { return errors.Is(err, wire.ErrDamaged) || errors.Is(err, errNoBlock) }

// DiscardDamaged gives up a day's damaged blocks. It calls also with each, in the same commit.
func (w *Writer) DiscardDamaged(ctx context.Context, number model.Day, also func(*ledger.Tx, Block)) error {
	return w.change(ctx, func(c *change) error {
		day, _, err := w.Day(ctx, number)
		if err != nil {
			return err
		}
		for _, block := range slices.Clone(day.Blocks) {
			if err := w.load(ctx, number, []Block{block}, func([]model.Event) {}); IsDamage(err) {
				day.Blocks, day.Revision = slices.DeleteFunc(day.Blocks, func(other Block) bool { return other == block }), c.tx.Version
				c.tx.Garbage = append(c.tx.Garbage, block.BlockID)
				also(c.tx, block)
			} else if err != nil {
				return err
			}
		}
		return c.put(day)
	})
}
