package cassandrastore

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/gocql/gocql"
	"github.com/zeebo/xxh3"

	"byline/internal/store"
)

const (
	versionKey  = ""               // no row of a caller has it
	turnStripes = 1024             // few enough to keep, enough that two busy sites rarely share one
	loadTimeout = 15 * time.Second // ends a shared read, which no one caller's context may
)

// takeTurn keeps this process to one Paxos round a partition. Rounds that overlap, reads too,
// abort each other and then sleep for up to 100 ms.
func (s *Store) takeTurn(ctx context.Context, partition string) (release func(), err error) {
	turn := s.turns[xxh3.HashString(partition)%turnStripes]
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// snapshot is some rows of a guarded partition at one version.
type snapshot struct {
	version int64
	values  map[string][]byte
}

// Load implements store.Store. Equal calls that wait for their turn share one read. None joins
// a read that has begun, which could miss a Swap that had already returned.
func (s *Store) Load(ctx context.Context, partition string, keys ...string) (int64, [][]byte, error) {
	keys = append([]string{versionKey}, keys...)
	call := fmt.Sprintf("%q%q", partition, keys)
	read := s.loads.DoChan(call, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
		defer cancel()
		release, err := s.takeTurn(ctx, partition)
		if err != nil {
			return nil, err
		}
		defer release()
		s.loads.Forget(call)
		return s.readSerially(ctx, partition, keys)
	})
	select {
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	case result := <-read:
		if result.Err != nil {
			return 0, nil, classify(ctx, result.Err)
		}
		found := result.Val.(snapshot)
		values := make([][]byte, len(keys)-1)
		for i, key := range keys[1:] {
			values[i] = bytes.Clone(found.values[key])
		}
		return found.version, values, nil
	}
}

// readSerially first settles any Swap whose outcome is open. It reads one page, so one moment.
func (s *Store) readSerially(ctx context.Context, partition string, keys []string) (snapshot, error) {
	rows := s.query(ctx, `SELECT key, value, version FROM guarded_v1 WHERE part = ? AND key IN ?`, partition, keys).
		Consistency(gocql.Consistency(gocql.LocalSerial)).PageSize(0).Iter()
	found := snapshot{values: map[string][]byte{}}
	var key string
	var version int64
	for value := []byte(nil); rows.Scan(&key, &value, &version); value = nil {
		if key == versionKey {
			found.version = version
		} else {
			found.values[key] = value
		}
	}
	return found, rows.Close()
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, keys store.Range, visit store.Visit) error {
	return s.visitRange(ctx, "guarded_v1", keys, visit)
}

// Swap implements store.Store. It is never retried: a repeat of one that applied would report a conflict.
func (s *Store) Swap(ctx context.Context, partition string, version int64, changes map[string][]byte) error {
	rows, err := store.SwapRows(partition, changes)
	if err != nil {
		return err
	}
	var expected *int64 // null matches a partition that was never written
	if version != 0 {
		expected = &version
	}
	batch := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
	batch.Query(`UPDATE guarded_v1 SET version = ? WHERE part = ? AND key = ? IF version = ?`, version+1, partition, versionKey, expected)
	for _, row := range rows {
		put(batch, "guarded_v1", partition, row.Key, row.Value)
	}
	release, err := s.takeTurn(ctx, partition)
	if err != nil {
		return err
	}
	defer release()
	// A refusal comes with the row that the condition read.
	var part, key string
	var current int64
	applied, reply, err := s.session.ExecuteBatchCAS(batch, &part, &key, &current)
	if err == nil {
		err = reply.Close()
	}
	if err == nil && !applied {
		return store.ErrConflict
	}
	return classify(ctx, err)
}
