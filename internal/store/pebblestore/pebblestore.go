// Package pebblestore is the embedded store. One process holds the directory's lock, so writes
// arrive in the order of their stamps and the stamps need not be kept.
package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/store"
	"byline/internal/store/pebbledb"
)

// A stored key is its space, the partition, NUL and the row's key.
const (
	plainSpace   = 'p'
	guardedSpace = 'g'
	versionSpace = 'v'
)

const (
	cacheBytes      = 112 << 20 // the memory tables take up to 48 MiB of it; the rest holds filters, heads and busy pages
	batchBytes      = 4 << 20   // bounds the copy that a large Write makes
	bloomBitsPerKey = 10        // 1% false positives: most looked-up event ids are absent
	guardStripes    = 1024      // few enough to keep, enough that two busy sites rarely share one
)

// Options are optional.
type Options struct {
	FS     vfs.FS // nil: the disk
	Logger *slog.Logger
}

// Store implements store.Store in one directory.
type Store struct {
	db     *pebbledb.DB
	guards [guardStripes]sync.RWMutex
}

var _ store.Store = (*Store)(nil)

// Open opens or creates the store in dir.
func Open(dir string, opts Options) (*Store, error) {
	options := &pebble.Options{CacheSize: cacheBytes}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(bloomBitsPerKey) // deeper levels inherit it
	// The fastest codec gives up at once on values that are already compressed.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	db, err := pebbledb.Open(dir, opts.FS, opts.Logger, options)
	if err != nil {
		return nil, err
	}
	return &Store{db: db}, nil
}

// Close waits for running calls and releases the directory.
func (s *Store) Close() error { return s.db.Close() }

// Compact removes deleted and replaced values from the disk.
func (s *Store) Compact(ctx context.Context) error { return s.db.CompactAll(ctx) }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, refs []store.Ref) (values [][]byte, err error) {
	keys := make([][]byte, len(refs))
	for i, ref := range refs {
		keys[i] = storedKey(plainSpace, ref.Partition, ref.Key)
	}
	err = s.db.Use(ctx, func() error {
		values, err = s.lookUp(keys)
		return err
	})
	return values, err
}

// lookUp reads keys as of one moment. It seeks in key order, so that each block is read once.
func (s *Store) lookUp(keys [][]byte) ([][]byte, error) {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	rows, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return nil, err
	}
	values := make([][]byte, len(keys))
	for _, i := range order {
		if rows.SeekPrefixGE(keys[i]) {
			values[i] = bytes.Clone(rows.Value())
		}
		if rows.Error() != nil { // the next seek would clear it
			break
		}
	}
	return values, rows.Close()
}

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, keys store.Range, visit store.Visit) error {
	return s.visitRange(ctx, plainSpace, keys, visit, s.db.NewIter)
}

func (s *Store) visitRange(ctx context.Context, space byte, keys store.Range, visit store.Visit,
	open func(*pebble.IterOptions) (*pebble.Iterator, error),
) error {
	start, end := partitionBounds(space, keys.Partition)
	if keys.To != "" {
		if keys.To <= keys.From {
			return nil
		}
		end = storedKey(space, keys.Partition, keys.To)
	}
	return s.db.Use(ctx, func() error {
		rows, err := open(&pebble.IterOptions{LowerBound: storedKey(space, keys.Partition, keys.From), UpperBound: end})
		if err != nil {
			return err
		}
		for rows.First(); rows.Valid() && err == nil; rows.Next() {
			var value []byte
			if value, err = rows.ValueAndErr(); err != nil {
				break
			}
			if err = ctx.Err(); err == nil {
				err = visit(string(rows.Key()[len(start):]), bytes.Clone(value))
			}
		}
		if closeErr := rows.Close(); closeErr != nil {
			return closeErr
		}
		return err
	})
}

// Write implements store.Store.
func (s *Store) Write(ctx context.Context, _ int64, rows []store.Row) error {
	if err := store.CheckRows(rows); err != nil {
		return err
	}
	for len(rows) > 0 {
		err := s.commit(ctx, func(batch *pebble.Batch) (err error) {
			for ; len(rows) > 0 && batch.Len() < batchBytes && err == nil; rows = rows[1:] {
				err = put(batch, plainSpace, rows[0])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Drop implements store.Store.
func (s *Store) Drop(ctx context.Context, _ int64, partitions []string) error {
	return s.commit(ctx, func(batch *pebble.Batch) (err error) {
		for _, partition := range partitions {
			start, end := partitionBounds(plainSpace, partition)
			err = errors.Join(err, batch.DeleteRange(start, end, nil))
		}
		return err
	})
}

// commit makes a batch durable. Pebble shares one fsync among concurrent commits.
func (s *Store) commit(ctx context.Context, fill func(*pebble.Batch) error) error {
	return s.db.Use(ctx, func() error {
		batch := s.db.NewBatch()
		err := fill(batch)
		if err == nil {
			err = batch.Commit(pebble.Sync)
		}
		return errors.Join(err, batch.Close())
	})
}

func put(batch *pebble.Batch, space byte, row store.Row) error {
	key := storedKey(space, row.Partition, row.Key)
	if row.Value == nil {
		return batch.Delete(key, nil)
	}
	return batch.Set(key, row.Value, nil)
}

func storedKey(space byte, partition, key string) []byte {
	stored := append(make([]byte, 0, len(partition)+len(key)+2), space)
	return append(append(append(stored, partition...), 0), key...)
}

func partitionBounds(space byte, partition string) (start, end []byte) {
	start, end = storedKey(space, partition, ""), storedKey(space, partition, "")
	end[len(end)-1]++
	return start, end
}
