// Package store is the port under the archive and the catalog: sorted rows in named partitions.
// Pebble and Cassandra implement it, and storetest holds both to this contract.
package store

import (
	"context"
	"errors"
)

// MaxValueBytes is the largest value that every adapter takes.
const MaxValueBytes = 4 << 20

// ErrConflict means that a guarded partition changed after the caller read it.
var ErrConflict = errors.New("another writer changed the record")

// Ref names a row. Partition is text without NUL; Key is any non-empty bytes, and sorts bytewise.
type Ref struct{ Partition, Key string }

// Row is a value to write. A nil Value deletes the row; a Value is never empty otherwise.
type Row struct {
	Ref
	Value []byte
}

// Range selects the keys of a partition from From up to, not including, To. An empty To has no bound.
type Range struct{ Partition, From, To string }

// Visit receives rows in key order. It may keep value, and may call the store.
type Visit func(key string, value []byte) error

// Store has two separate key spaces: plain rows, and guarded partitions that change by compare-and-set.
// A write that returned nil is durable, and every later read on any node sees it.
// An error that a retry may cure has the code model.Unavailable.
type Store interface {
	// Get returns plain rows by position, nil for those that are absent. It takes thousands at once.
	Get(ctx context.Context, refs []Ref) ([][]byte, error)
	// Scan visits plain rows, in bounded memory.
	Scan(ctx context.Context, keys Range, visit Visit) error
	// Write stores plain rows, not atomically. Where several processes write, the highest stamp
	// wins whatever the order of arrival; callers never lower it for a row. Stamps are positive.
	Write(ctx context.Context, stamp int64, rows []Row) error
	// Drop deletes what was written to plain partitions with stamps up to this one.
	Drop(ctx context.Context, stamp int64, partitions []string) error

	// Load returns a guarded partition's version, 0 if it was never written, and rows by position,
	// all as of one moment. It is linearizable with Swap.
	Load(ctx context.Context, partition string, keys ...string) (version int64, values [][]byte, err error)
	// List visits guarded rows. A long listing may span several versions.
	List(ctx context.Context, keys Range, visit Visit) error
	// Swap atomically applies changes (nil deletes) and raises the version by one, if it still
	// is version; else it returns ErrConflict. After any other error the outcome is unknown.
	Swap(ctx context.Context, partition string, version int64, changes map[string][]byte) error
}
