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
)

const (
	erasurePrefix     = "erased/"
	erasurePrefixEnd  = "erased0"
	erasureVersionKey = "erasures"
)

// Erased is what must never count again, though a replay or an import brings it back.
type Erased struct {
	version  string
	visitors map[uint64]int64 // up to this instant
	origins  map[string]bool
}

// NewErased returns the set that some erasures describe.
func NewErased(erasures ...model.Erasure) *Erased {
	erased := &Erased{visitors: map[uint64]int64{}, origins: map[string]bool{}}
	for _, erasure := range erasures {
		erased.add(erasure)
	}
	return erased
}

func (e *Erased) add(erasure model.Erasure) {
	if erasure.Visitor != 0 {
		e.visitors[erasure.Visitor] = max(e.visitors[erasure.Visitor], erasure.Through)
	} else {
		e.origins[erasure.Origin] = true
	}
}

// Has reports whether an event is erased.
func (e *Erased) Has(event *model.Event) bool {
	return len(e.visitors) > 0 && event.Millis <= e.visitors[event.Visitor] || len(e.origins) > 0 && e.origins[model.Origin(event.Source)]
}

func (a *Archive) erasedAt(ctx context.Context, version string) (*Erased, error) {
	if held := a.erased.Load(); held != nil && held.version == version {
		return held, nil
	}
	erased := NewErased()
	erased.version = version
	keys := store.Range{Partition: ledger.Partition(a.siteID), From: erasurePrefix, To: erasurePrefixEnd}
	err := a.store.List(ctx, keys, func(_ string, value []byte) error {
		var erasure model.Erasure
		err := json.Unmarshal(value, &erasure)
		erased.add(erasure)
		return err
	})
	if err == nil {
		a.erased.Store(erased)
	}
	return erased, err
}

// Exclude hides events from every later read, and keeps them out of the archive from now on.
func (w *Writer) Exclude(ctx context.Context, erasures []model.Erasure) error {
	return w.ledger.Update(ctx, func(tx *ledger.Tx) (err error) {
		tx.Erasing = tx.Version
		tx.Rows[erasureVersionKey] = strconv.AppendInt(nil, tx.Version, 10)
		for _, erasure := range erasures {
			key := fmt.Sprintf("%s%016x/%d/%s", erasurePrefix, erasure.Visitor, erasure.Through, erasure.Origin)
			if tx.Rows[key], err = json.Marshal(erasure); err != nil {
				return err
			}
		}
		return nil
	})
}

// Affected reports whether a day may hold events that erasures name.
func (d Day) Affected(erasures []model.Erasure) bool {
	return d.Lists(erasures) || slices.ContainsFunc(erasures, func(erasure model.Erasure) bool { return erasure.Visitor != 0 })
}

// Lists reports whether a day has an origin that erasures name.
func (d Day) Lists(erasures []model.Erasure) bool {
	return slices.ContainsFunc(erasures, func(erasure model.Erasure) bool { _, brought := d.Origins[erasure.Origin]; return brought })
}

// Find visits the stored copies of a day's events that are in a set.
func (a *Archive) Find(ctx context.Context, number model.Day, set *Erased, visit func(*model.Event)) error {
	day, _, err := a.Day(ctx, number)
	if err != nil {
		return err
	}
	return a.load(ctx, number, day.Blocks, func(events []model.Event) {
		for i := range events {
			if set.Has(&events[i]) {
				visit(&events[i])
			}
		}
	})
}

// Revise records, in a commit, that a day lost events to erasures.
func (w *Writer) Revise(ctx context.Context, tx *ledger.Tx, number model.Day, erasures []model.Erasure) error {
	day, _, err := w.row(ctx, number)
	if err != nil || len(day.Blocks)+len(day.Shelves) == 0 {
		return err
	}
	for _, erasure := range erasures {
		delete(day.Origins, erasure.Origin)
	}
	day.Revision = tx.Version
	tx.Erased, tx.ErasedVersion = tx.Erased.With(int(number), int(number)), tx.Version
	tx.Rows[dayKey(number)], err = json.Marshal(day)
	return err
}
