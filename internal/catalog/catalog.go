// Package catalog holds the small records that every node needs: customers, sites, keys and the like.
// They share one guarded partition, so a change to several is atomic, and each node keeps a copy.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
)

// Partition is where the catalog lives in the store.
const Partition = "catalog"

const (
	// A change made on another node, such as a revoked key, applies here within this time.
	maxCopyAge = time.Second
	// A record that is not found may be new. Looking again is rationed, as anyone can send a wrong key.
	maxCopyAgeOnMiss = 20 * time.Millisecond
	// Collectors need only the log, so they go on with their copy while the store restarts.
	maxCopyAgeInOutage = 15 * time.Minute
)

// Catalog reads and changes the records.
type Catalog struct {
	store store.Store
	vault *vault.Vault
	clock model.Clock

	loading sync.Mutex
	copy    atomic.Pointer[checkedView]
}

type checkedView struct {
	*View
	checked time.Time
}

// New returns the catalog in a store.
func New(s store.Store, v *vault.Vault, clock model.Clock) *Catalog {
	return &Catalog{store: s, vault: v, clock: clock}
}

// View is the whole catalog at one moment. Callers must not change the slices in its records.
type View struct {
	version int64
	rows    map[string][]byte
	decoded sync.Map
	changes map[string][]byte // only in Update
}

// View returns a copy that has this node's changes, and other nodes' up to a second ago.
func (c *Catalog) View(ctx context.Context) (*View, error) {
	held := c.copy.Load()
	if held == nil || time.Since(held.checked) > maxCopyAgeInOutage {
		return c.Latest(ctx)
	}
	if time.Since(held.checked) > maxCopyAge && c.loading.TryLock() {
		defer c.loading.Unlock()
		ctx, cancel := context.WithTimeout(ctx, maxCopyAge)
		defer cancel()
		if view, err := c.load(ctx); err == nil {
			return view, nil
		}
	}
	return held.View, nil
}

// KeepFresh runs until ctx ends. Without it, requests that reach an idle node together would see its old copy.
func (c *Catalog) KeepFresh(ctx context.Context) {
	for model.Sleep(ctx, maxCopyAge/2) == nil {
		_, _ = c.View(ctx) // a failure is for the next request to report
	}
}

// Latest returns a copy with every change made before the call.
func (c *Catalog) Latest(ctx context.Context) (*View, error) { return c.since(ctx, time.Now()) }

func (c *Catalog) since(ctx context.Context, moment time.Time) (*View, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if held := c.copy.Load(); held != nil && held.checked.After(moment) {
		return held.View, nil
	}
	return c.load(ctx)
}

func (c *Catalog) load(ctx context.Context) (*View, error) {
	view := &View{version: -1}
	if held := c.copy.Load(); held != nil {
		view = held.View
	}
	for {
		checked := time.Now()
		version, _, err := c.store.Load(ctx, Partition)
		if err != nil {
			return nil, err
		}
		if version == view.version { // also proves that the listing saw a single version
			c.copy.Store(&checkedView{view, checked})
			return view, nil
		}
		view = &View{version: version, rows: map[string][]byte{}}
		err = c.store.List(ctx, store.Range{Partition: Partition}, func(key string, value []byte) error {
			if !json.Valid(value) {
				return fmt.Errorf("catalog record %q is damaged", key)
			}
			view.rows[key] = value
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
}

// Find runs look on the node's copy and, if that finds nothing, on a newer one.
func Find[T any](ctx context.Context, c *Catalog, look func(*View) (T, bool)) (found T, ok bool, err error) {
	view, err := c.View(ctx)
	if err != nil {
		return found, false, err
	}
	if found, ok = look(view); ok {
		return found, true, nil
	}
	missed := time.Now()
	if held := c.copy.Load(); missed.Sub(held.checked) < maxCopyAgeOnMiss {
		time.Sleep(maxCopyAgeOnMiss - missed.Sub(held.checked))
	}
	if view, err = c.since(ctx, missed); err == nil {
		found, ok = look(view)
	}
	return found, ok, err
}

// Update applies the Puts and Deletes that change makes, atomically. It may run change several times.
func (c *Catalog) Update(ctx context.Context, change func(*View) error) error {
	for {
		latest, err := c.Latest(ctx)
		if err != nil {
			return err
		}
		draft := &View{rows: maps.Clone(latest.rows), changes: map[string][]byte{}}
		if err := change(draft); err != nil || len(draft.changes) == 0 {
			return err
		}
		err = c.store.Swap(ctx, Partition, latest.version, draft.changes)
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		if err == nil {
			_, err = c.Latest(ctx)
		}
		return err
	}
}

// Table names one kind of record. Any package may declare its own. T must encode as JSON.
type Table[T any] string

func (t Table[T]) key(id string) string { return string(t) + "/" + id }

// Get returns a record.
func (t Table[T]) Get(v *View, id string) (record T, found bool) {
	key := t.key(id)
	if known, ok := v.decoded.Load(key); ok {
		return known.(T), true
	}
	if found = json.Unmarshal(v.rows[key], &record) == nil; found {
		v.decoded.Store(key, record)
	}
	return record, found
}

// List returns every record, ordered by id.
func (t Table[T]) List(v *View) []T {
	if known, ok := v.decoded.Load(t); ok {
		return slices.Clone(known.([]T))
	}
	records := []T{}
	for _, key := range slices.Sorted(maps.Keys(v.rows)) {
		if id, ok := strings.CutPrefix(key, t.key("")); ok {
			if record, found := t.Get(v, id); found {
				records = append(records, record)
			}
		}
	}
	v.decoded.Store(t, records)
	return slices.Clone(records)
}

// Put stores a record, in Update.
func (t Table[T]) Put(draft *View, id string, record T) error {
	value, err := json.Marshal(record)
	if err == nil {
		t.Delete(draft, id)
		draft.rows[t.key(id)], draft.changes[t.key(id)] = value, value
	}
	return err
}

// Delete removes a record, in Update.
func (t Table[T]) Delete(draft *View, id string) {
	draft.changes[t.key(id)] = nil
	delete(draft.rows, t.key(id))
	draft.decoded.Delete(t.key(id))
	draft.decoded.Delete(t)
}

// ViewOf returns the catalog that some stored records make up.
func ViewOf(rows map[string][]byte) *View { return &View{rows: rows} }
