package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
)

const (
	// This stands for all ledger versions in a copy, since a new ledger counts from the start.
	copyVersion = 1
	// Holds all of a day's blocks that are small enough to be merged.
	copyBatchBytes = 4 << 20
)

// Copier receives a copy of an archive.
type Copier interface {
	// Plain and Ledger take rows to write in order. A nil value takes an earlier row back.
	Plain(store.Row) error
	Ledger(key string, value []byte) error
	// Damaged is told of each block that cannot be read. The copy lists it still, so that it is not read as zero.
	Damaged(error)
}

// Copy passes on all that the archive held when it was called, while its writer goes on. It returns
// the head that suits the copy, which has no generations, and how many events the blocks hold.
func (a *Archive) Copy(ctx context.Context, to Copier) (head *ledger.Head, events int64, err error) {
	before, err := ledger.Read(ctx, a.store, a.siteID)
	if err != nil {
		return nil, 0, err
	}
	days, err := a.AllDayNumbers(ctx)
	if err != nil {
		return nil, 0, err
	}
	for number := range days.All() {
		count, err := a.copyDay(ctx, model.Day(number), to)
		if err != nil {
			return nil, 0, err
		}
		events += count
	}
	// Erasures come last, so that none is missed which a copied day has lost events to.
	erasures := store.Range{Partition: ledger.Partition(a.siteID), From: erasurePrefix, To: erasurePrefixEnd}
	if err := a.store.List(ctx, erasures, to.Ledger); err != nil {
		return nil, 0, err
	}
	if head, err = ledger.Read(ctx, a.store, a.siteID); err != nil {
		return nil, 0, err
	}
	if head.Erased = before.Erased; head.Erasing != 0 || head.ErasedVersion != before.ErasedVersion {
		head.Erased = days
	}
	head.Generations, head.Retired, head.Garbage = nil, nil, nil
	head.Hurried, head.Erasing, head.ErasedVersion = 0, 0, copyVersion
	return head, events, to.Ledger(erasureVersionKey, []byte(strconv.Itoa(copyVersion)))
}

// copyDay goes on until it has copied all the blocks of one listing.
func (a *Archive) copyDay(ctx context.Context, number model.Day, to Copier) (events int64, err error) {
	var (
		day     Day
		missing []Block
		copied  = map[Block]bool{}
	)
	for first := true; first || len(missing) > 0; first = false {
		if day, _, err = a.Day(ctx, number); IsDamage(err) {
			day, err = a.salvage(ctx, number, err, copied, to)
		}
		if err != nil {
			return 0, err
		}
		for _, block := range missing {
			if slices.Contains(day.Blocks, block) { // so it was not merged away
				to.Damaged(unreadable(day, block, errNoBlock))
				copied[block] = true
			}
		}
		if missing, err = a.copyBlocks(ctx, day, copied, to); err != nil {
			return 0, err
		}
	}
	for _, block := range day.Blocks {
		events += int64(block.Events)
		delete(copied, block)
	}
	for replaced := range copied {
		if err := to.Plain(store.Row{Ref: BlockRef(a.siteID, replaced.BlockID)}); err != nil {
			return 0, err
		}
	}
	if len(day.Blocks) == 0 {
		return 0, nil
	}
	for origin, brought := range day.Origins { // so that they stay older than all that a restored ledger takes in
		day.Origins[origin] = Brought{brought.Span, brought.Since - day.Revision}
	}
	day.Revision, day.Shelves = copyVersion, nil
	record, err := json.Marshal(day)
	if err != nil {
		return 0, err
	}
	return events, to.Ledger(dayKey(day.Day), record)
}

// salvage lists what it finds of a day with a damaged shelf. The shelf, listed as a block that the copy lacks, stands for the rest.
func (a *Archive) salvage(ctx context.Context, number model.Day, damage error, copied map[Block]bool, to Copier) (Day, error) {
	day, lost, err := a.relist(ctx, number)
	if err == nil {
		to.Damaged(fmt.Errorf("%w; %d of the listed blocks were not found", damage, lost))
		shelf := Block{BlockID: day.Shelves[0], Span: wholeDay(number)}
		day.Blocks, copied[shelf] = append(day.Blocks, shelf), true
	}
	return day, err
}

// copyBlocks reads the smallest first, as those are the next to be merged away.
func (a *Archive) copyBlocks(ctx context.Context, day Day, copied map[Block]bool, to Copier) (missing []Block, err error) {
	wanted := slices.DeleteFunc(slices.Clone(day.Blocks), func(block Block) bool { return copied[block] })
	slices.SortStableFunc(wanted, func(a, b Block) int { return a.Bytes - b.Bytes })
	for len(wanted) > 0 {
		var refs []store.Ref
		for size := 0; len(refs) < len(wanted) && size < copyBatchBytes; size += wanted[len(refs)-1].Bytes {
			refs = append(refs, BlockRef(a.siteID, wanted[len(refs)].BlockID))
		}
		values, err := a.store.Get(ctx, refs)
		if err != nil {
			return nil, err
		}
		for i, sealed := range values {
			if sealed == nil {
				missing = append(missing, wanted[i])
				continue
			}
			if err := vault.Check(sealed); err != nil {
				to.Damaged(unreadable(day, wanted[i], err))
			}
			if err := to.Plain(store.Row{Ref: refs[i], Value: sealed}); err != nil {
				return nil, err
			}
			copied[wanted[i]] = true
		}
		wanted = wanted[len(refs):]
	}
	return missing, nil
}

func unreadable(day Day, block Block, cause error) error {
	return fmt.Errorf("block %s, on %s: %w", BlockRef("", block.BlockID).Key, day.Day, cause)
}
