package pebblestore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"

	"byline/internal/store"
)

// guard orders a partition's swaps. Readers take it too, because Pebble shows a write before
// its fsync, and nobody may act on a version that a power cut would take back.
func (s *Store) guard(partition string) *sync.RWMutex {
	return &s.guards[xxh3.HashString(partition)%guardStripes]
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, partition string, keys ...string) (int64, [][]byte, error) {
	guard := s.guard(partition)
	guard.RLock()
	defer guard.RUnlock()
	return s.load(ctx, partition, keys)
}

func (s *Store) load(ctx context.Context, partition string, keys []string) (int64, [][]byte, error) {
	stored := [][]byte{storedKey(versionSpace, partition, "")}
	for _, key := range keys {
		stored = append(stored, storedKey(guardedSpace, partition, key))
	}
	var values [][]byte
	err := s.db.Use(ctx, func() (err error) {
		values, err = s.lookUp(stored)
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	version, size := binary.Varint(values[0])
	if size != len(values[0]) {
		return 0, nil, fmt.Errorf("the version of %s is damaged", partition)
	}
	return version, values[1:], nil
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, keys store.Range, visit store.Visit) error {
	return s.visitRange(ctx, guardedSpace, keys, visit, func(bounds *pebble.IterOptions) (*pebble.Iterator, error) {
		guard := s.guard(keys.Partition)
		guard.RLock()
		defer guard.RUnlock()
		return s.db.NewIter(bounds)
	})
}

// Swap implements store.Store.
func (s *Store) Swap(ctx context.Context, partition string, version int64, changes map[string][]byte) error {
	rows, err := store.SwapRows(partition, changes)
	if err != nil {
		return err
	}
	guard := s.guard(partition)
	guard.Lock()
	defer guard.Unlock()
	current, _, err := s.load(ctx, partition, nil)
	if err != nil {
		return err
	}
	if current != version {
		return store.ErrConflict
	}
	return s.commit(ctx, func(batch *pebble.Batch) error {
		err := batch.Set(storedKey(versionSpace, partition, ""), binary.AppendVarint(nil, version+1), nil)
		for _, row := range rows {
			err = errors.Join(err, put(batch, guardedSpace, row))
		}
		return err
	})
}
