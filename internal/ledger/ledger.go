// Package ledger is a site's guarded record: what its archive holds, and how far each generation
// of documents has followed it. One writer changes it, by compare-and-set; any node reads it.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"byline/internal/model"
	"byline/internal/store"
)

// Format is the version of a site's stored records.
const Format = 1

// HeadKey is the head's row in Partition.
const HeadKey = "head"

// An epoch has room for a million stamps a second for twelve days, and in practice for ever.
const stampBits = 40

// ErrFenced means that the writer must be replaced: another took over, or a commit's outcome is unknown.
var ErrFenced = errors.New("this writer no longer owns the site")

// Partition returns the guarded partition of a site.
func Partition(siteID string) string { return siteID + "/ledger" }

// Head is the row that every commit rewrites. One that was read is never changed.
type Head struct {
	Format int   `json:"format"`
	Epoch  int64 `json:"epoch"`
	// Version counts commits.
	Version int64 `json:"-"`
	// Restore names the restore that filled the archive, if one did. Versions start anew with it.
	Restore string `json:"restore,omitempty"`
	// Received is when the latest live delivery in the archive was acknowledged.
	Received int64 `json:"received,omitempty"`
	// Blocks is the number of the next block.
	Blocks int64 `json:"blocks,omitempty"`
	// Busiest has, for each stretch of days, the most events on one of them. Questions' costs are estimated from it.
	Busiest map[model.Day]int `json:"busiest,omitempty"`
	// Rotating are the UTC days with events whose visitor ids last only a day.
	Rotating model.Runs `json:"rotating,omitempty"`
	// Garbage lists the keys of blocks that were replaced, and may not be deleted yet.
	Garbage []BlockID `json:"garbage,omitempty"`
	// RestampDays are the UTC days with remembered event times.
	RestampDays model.Runs `json:"restamp_days,omitempty"`
	// Hurried is the version up to which someone waits for changes to show.
	Hurried int64 `json:"hurried,omitempty"`
	// Corrected is the version at which pages that had been read last came to count differently.
	Corrected int64 `json:"corrected,omitempty"`
	// Undone is the time of the latest event that was erased.
	Undone int64 `json:"undone,omitempty"`
	// Erasing is the version of an erasure whose days have not all been marked dirty yet.
	Erasing int64 `json:"erasing,omitempty"`
	// Erased are the UTC days whose blocks still hold erased events, since ErasedVersion at the latest.
	Erased        model.Runs `json:"erased,omitempty"`
	ErasedVersion int64      `json:"erased_version,omitempty"`

	Generations map[string]*Progress `json:"generations,omitempty"`
	// Retired generations no longer follow the archive, and their documents are still to be deleted.
	Retired []model.Generation `json:"retired,omitempty"`

	digest xxh3.Uint128 // of the stored row
}

// StretchDays is how many days share an entry of Busiest, which is under the first of them.
const StretchDays = 32

// EventsWithin estimates, on the high side, how many events a half-open range has.
func (h *Head) EventsWithin(from, to int64) (events float64) {
	for first, busiest := range h.Busiest {
		start := int64(first) * model.DayMillis
		events += float64(busiest) * float64(max(0, min(to, start+StretchDays*model.DayMillis)-max(from, start))) / model.DayMillis
	}
	return events
}

// BlockID names a block. The epoch keeps a stale writer from overwriting its successor's.
type BlockID struct {
	Number int64 `json:"n"`
	Epoch  int64 `json:"e"`
}

// Read returns a site's head, which is empty if nothing was ever written.
func Read(ctx context.Context, s store.Store, siteID string) (*Head, error) {
	return Reread(ctx, s, siteID, nil)
}

// Reread is Read, but spares parsing the head if it is still an earlier one, which may be nil.
func Reread(ctx context.Context, s store.Store, siteID string, earlier *Head) (*Head, error) {
	version, rows, err := s.Load(ctx, Partition(siteID), HeadKey)
	if err != nil {
		return nil, err
	}
	digest := xxh3.Hash128(rows[0])
	if earlier != nil && earlier.Version == version && earlier.digest == digest {
		return earlier, nil
	}
	head := &Head{Version: version, Generations: map[string]*Progress{}, Busiest: map[model.Day]int{}, digest: digest}
	if rows[0] != nil {
		if err := json.Unmarshal(rows[0], head); err != nil {
			return nil, fmt.Errorf("the ledger of site %s is damaged: %w", siteID, err)
		}
	}
	if head.Format > Format {
		return nil, fmt.Errorf("site %s is stored in format %d, by a newer Byline: upgrade this one", siteID, head.Format)
	}
	return head, nil
}

// Writer is a site's one writer, for one epoch.
type Writer struct {
	Store  store.Store
	SiteID string

	committing sync.Mutex
	head       atomic.Pointer[Head]
	stamps     atomic.Int64
	fenced     atomic.Bool
}

// Take starts a new epoch, after which no earlier writer can commit.
func Take(ctx context.Context, s store.Store, siteID string) (*Writer, error) {
	head, err := Read(ctx, s, siteID)
	if err != nil {
		return nil, err
	}
	writer := &Writer{Store: s, SiteID: siteID}
	writer.head.Store(head)
	writer.stamps.Store((head.Epoch + 1) << stampBits)
	return writer, writer.Update(ctx, func(tx *Tx) error {
		tx.Format = Format
		tx.Epoch++
		for _, progress := range tx.Generations {
			progress.AbandonBuild()
			progress.EndTail(0, tx.Version, false)
		}
		return nil
	})
}

// Head returns the latest committed head.
func (w *Writer) Head() *Head { return w.head.Load() }

// Stamp returns a number above all that this writer and earlier ones have used.
// It orders writes to the store and to the engine.
func (w *Writer) Stamp() int64 { return w.stamps.Add(1) }

// Fenced reports whether the writer must be replaced.
func (w *Writer) Fenced() bool { return w.fenced.Load() }

// Confirm returns nil if no other writer had taken over when it was called.
func (w *Writer) Confirm(ctx context.Context) error {
	head, err := Reread(ctx, w.Store, w.SiteID, w.Head())
	if err == nil && head.Epoch != w.Head().Epoch {
		w.fenced.Store(true)
		return ErrFenced
	}
	return err
}

// Tx is a commit in the making: a private copy of the head, with the version that it will have.
type Tx struct {
	*Head
	// Rows are the other rows of the partition to change; nil deletes.
	Rows map[string][]byte
}

// Update commits what change does, unless it fails. Updates take turns.
func (w *Writer) Update(ctx context.Context, change func(*Tx) error) error {
	w.committing.Lock()
	defer w.committing.Unlock()
	if w.Fenced() {
		return ErrFenced
	}
	draft := *w.Head()
	draft.Version++
	draft.Generations, draft.Busiest = maps.Clone(draft.Generations), maps.Clone(draft.Busiest)
	for id, progress := range draft.Generations {
		draft.Generations[id] = progress.clone()
	}
	tx := &Tx{Head: &draft, Rows: map[string][]byte{}}
	err := change(tx)
	if err == nil {
		tx.Rows[HeadKey], err = json.Marshal(tx.Head)
	}
	if err != nil {
		return err
	}
	if err := w.Store.Swap(ctx, Partition(w.SiteID), draft.Version-1, tx.Rows); err != nil {
		w.fenced.Store(true)
		return fmt.Errorf("%w: %w", ErrFenced, err)
	}
	draft.digest = xxh3.Hash128(tx.Rows[HeadKey])
	w.head.Store(&draft)
	return nil
}
