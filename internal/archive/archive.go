// Package archive is the truth: immutable blocks of a site's events, listed by UTC day in its ledger.
package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/internal/wire"
)

// A partition of this many blocks stays within tens of megabytes, whatever the site's size.
const blocksPerPartition = 32

// errNoBlock is normal once, since a block may be merged away after its day was read.
var errNoBlock = errors.New("it is missing")

// Day lists the blocks of one UTC day, oldest first.
type Day struct {
	Day    model.Day `json:"day"`
	Blocks []Block   `json:"blocks"`
	// Shelves hold the first entries of Blocks, where there are many.
	Shelves []ledger.BlockID `json:"shelves,omitempty"`
	shelved []Block
	// Origins are the collectors and imports that brought events.
	Origins map[string]Brought `json:"origins"`
	// Revision is the ledger version at which the day's events last changed.
	Revision int64 `json:"revision"`
}

// Span is an inclusive range of milliseconds.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Brought is the time that an origin's events span, and the ledger version at which the first of them came.
type Brought struct {
	Span
	Since int64 `json:"since,omitempty"`
}

// Block describes a stored block. Events counts duplicates too.
type Block struct {
	ledger.BlockID
	Span
	Events int `json:"events"`
	Bytes  int `json:"bytes"`
}

// Archive reads one site's events.
type Archive struct {
	store  store.Store
	box    vault.Box
	siteID string

	erased  atomic.Pointer[Erased]
	shelves *lru.Cache[ledger.BlockID, []Block]
}

// Open returns a site's archive.
func Open(s store.Store, box vault.Box, siteID string) *Archive {
	shelves, _ := lru.New[ledger.BlockID, []Block](rememberedShelves) // fails only for a size below 1
	return &Archive{store: s, box: box, siteID: siteID, shelves: shelves}
}

func dayKey(day model.Day) string { return "day/" + day.String() }

// Days lists the days that have events, in order, without the entries on their shelves.
func (a *Archive) Days(ctx context.Context) (days []Day, err error) {
	err = a.eachDay(ctx, 0, lastDay, func(day Day) { days = append(days, day) })
	return days, err
}

const lastDay model.Day = 2_900_000 // still has a four-digit year

func (a *Archive) eachDay(ctx context.Context, first, last model.Day, visit func(Day)) error {
	keys := store.Range{Partition: ledger.Partition(a.siteID), From: dayKey(first), To: dayKey(last + 1)}
	return a.store.List(ctx, keys, func(key string, value []byte) error {
		day, err := decodeDay(key, value)
		visit(day)
		return err
	})
}

// DayNumbers returns the days from first to last that have events.
func (a *Archive) DayNumbers(ctx context.Context, first, last model.Day) (days model.Runs, err error) {
	err = a.eachDay(ctx, max(first, 0), min(last, lastDay), func(day Day) { days = days.With(int(day.Day), int(day.Day)) })
	return days, err
}

// AllDayNumbers returns the days that have events.
func (a *Archive) AllDayNumbers(ctx context.Context) (model.Runs, error) {
	return a.DayNumbers(ctx, 0, lastDay)
}

func decodeDay(key string, value []byte) (Day, error) {
	day := Day{Origins: map[string]Brought{}}
	if value != nil {
		if err := json.Unmarshal(value, &day); err != nil {
			return day, fmt.Errorf("the archive's record %s is damaged: %w", key, err)
		}
	}
	return day, nil
}

// Day returns a day's latest blocks, and the erasures that apply to them.
func (a *Archive) Day(ctx context.Context, number model.Day) (Day, *Erased, error) {
	for failedOn := []ledger.BlockID(nil); ; {
		day, erased, err := a.row(ctx, number)
		if err == nil {
			err = a.unshelve(ctx, &day)
		}
		if !errors.Is(err, errNoBlock) || slices.Equal(failedOn, day.Shelves) {
			return day, erased, err
		}
		failedOn = day.Shelves
	}
}

// row returns a day without the entries on its shelves.
func (a *Archive) row(ctx context.Context, number model.Day) (Day, *Erased, error) {
	_, rows, err := a.store.Load(ctx, ledger.Partition(a.siteID), dayKey(number), erasureVersionKey)
	if err != nil {
		return Day{}, nil, err
	}
	day, err := decodeDay(dayKey(number), rows[0])
	if err != nil {
		return day, nil, err
	}
	day.Day = number
	erased, err := a.erasedAt(ctx, string(rows[1]))
	return day, erased, err
}

// BlockRef returns where a block is stored.
func BlockRef(siteID string, id ledger.BlockID) store.Ref {
	return store.Ref{
		Partition: fmt.Sprintf("%s/blocks/%010d", siteID, id.Number/blocksPerPartition),
		Key:       fmt.Sprintf("%012d.%d", id.Number, id.Epoch),
	}
}

func blockID(key string) (id ledger.BlockID, err error) {
	_, err = fmt.Sscanf(key, "%d.%d", &id.Number, &id.Epoch)
	return id, err
}

// load passes each block's events to visit, which may keep them but not the slice.
func (a *Archive) load(ctx context.Context, day model.Day, blocks []Block, visit func([]model.Event)) error {
	const blocksPerRead = 16
	var events []model.Event
	for len(blocks) > 0 {
		refs := make([]store.Ref, min(blocksPerRead, len(blocks)))
		for i := range refs {
			refs[i] = BlockRef(a.siteID, blocks[i].BlockID)
		}
		values, err := a.store.Get(ctx, refs)
		if err != nil {
			return err
		}
		for i, sealed := range values {
			if events, err = a.decode(sealed, events[:0]); err != nil {
				return model.Errorf(model.Unavailable, "cannot read block %s of site %s, on %s: %w", refs[i].Key, a.siteID, day, err)
			}
			visit(events)
		}
		blocks = blocks[len(refs):]
	}
	return nil
}

func (a *Archive) decode(sealed []byte, events []model.Event) ([]model.Event, error) {
	if sealed == nil {
		return nil, errNoBlock
	}
	plain, err := a.box.Open(sealed)
	if err != nil {
		return nil, err
	}
	reader := wire.NewReader(string(plain))
	events = reader.Events(events)
	return events, reader.Err()
}
