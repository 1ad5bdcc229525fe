package cassandrastore

import (
	"context"
	"maps"
	"slices"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"byline/internal/store"
)

const (
	parallelRequests = 8       // for one call: hides the round trips, and leaves room for other sites
	keysPerRequest   = 256     // of one partition, so one replica set answers
	batchBytes       = 1 << 20 // with one value of 4 MiB on top, still well under Cassandra's 16 MiB

	// Cassandra pages by rows, not bytes. So the first page is short, and the next are sized by
	// the largest value so far.
	firstPageRows = 8
	pageBytes     = 4 << 20
)

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, refs []store.Ref) ([][]byte, error) {
	positions := map[string]map[string][]int{}
	for i, ref := range refs {
		if positions[ref.Partition] == nil {
			positions[ref.Partition] = map[string][]int{}
		}
		positions[ref.Partition][ref.Key] = append(positions[ref.Partition][ref.Key], i)
	}
	values := make([][]byte, len(refs))
	requests, ctx := inParallel(ctx)
	for partition, wanted := range positions {
		for keys := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), keysPerRequest) {
			requests.Go(func() error {
				return s.visitPages(ctx, func(key string, value []byte) error {
					for _, i := range wanted[key] {
						values[i] = value
					}
					return nil
				}, `SELECT key, value FROM plain_v1 WHERE part = ? AND key IN ?`, partition, keys)
			})
		}
	}
	if err := requests.Wait(); err != nil {
		return nil, err
	}
	return values, nil
}

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, keys store.Range, visit store.Visit) error {
	return s.visitRange(ctx, "plain_v1", keys, visit)
}

func (s *Store) visitRange(ctx context.Context, table string, keys store.Range, visit store.Visit) error {
	statement := `SELECT key, value FROM ` + table + ` WHERE part = ? AND key >= ?`
	from := max(keys.From, "\x00") // the least key, which leaves out a guarded partition's version
	if keys.To == "" {
		return s.visitPages(ctx, visit, statement, keys.Partition, from)
	}
	return s.visitPages(ctx, visit, statement+` AND key < ?`, keys.Partition, from, keys.To)
}

func (s *Store) visitPages(ctx context.Context, visit store.Visit, statement string, arguments ...any) error {
	var next []byte
	for pageRows, largest := firstPageRows, 1; ; pageRows = min(max(pageBytes/largest, 1), keysPerRequest) {
		rows := s.query(ctx, statement, arguments...).PageSize(pageRows).PageState(next).Iter()
		next = rows.PageState()
		var key string
		for value := []byte(nil); rows.Scan(&key, &value); value = nil {
			largest = max(largest, len(value))
			if err := visit(key, value); err != nil {
				rows.Close()
				return err
			}
		}
		if err := rows.Close(); err != nil || len(next) == 0 {
			return classify(ctx, err)
		}
	}
}

// Write implements store.Store.
func (s *Store) Write(ctx context.Context, stamp int64, rows []store.Row) error {
	if err := store.CheckRows(rows); err != nil {
		return err
	}
	// Of two rows with one key the later must win, which their equal stamps would not ensure.
	partitions := map[string]map[string][]byte{}
	for _, row := range rows {
		if partitions[row.Partition] == nil {
			partitions[row.Partition] = map[string][]byte{}
		}
		partitions[row.Partition][row.Key] = row.Value
	}
	requests, ctx := inParallel(ctx)
	for partition, values := range partitions {
		for keys := slices.Collect(maps.Keys(values)); len(keys) > 0; {
			batch := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx).WithTimestamp(stamp).
				RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: queryRetries})
			for size := 0; len(keys) > 0 && size < batchBytes && batch.Size() < keysPerRequest; keys = keys[1:] {
				put(batch, "plain_v1", partition, keys[0], values[keys[0]])
				size += len(partition) + len(keys[0]) + len(values[keys[0]])
			}
			requests.Go(func() error { return classify(ctx, s.session.ExecuteBatch(batch)) })
		}
	}
	return requests.Wait()
}

// put uses UPDATE, which unlike INSERT leaves no marker of the row beside its value.
func put(batch *gocql.Batch, table, partition, key string, value []byte) {
	if value == nil {
		batch.Query(`DELETE FROM `+table+` WHERE part = ? AND key = ?`, partition, key)
	} else {
		batch.Query(`UPDATE `+table+` SET value = ? WHERE part = ? AND key = ?`, value, partition, key)
	}
}

// Drop implements store.Store.
func (s *Store) Drop(ctx context.Context, stamp int64, partitions []string) error {
	requests, ctx := inParallel(ctx)
	for _, partition := range partitions {
		requests.Go(func() error {
			return classify(ctx, s.query(ctx, `DELETE FROM plain_v1 WHERE part = ?`, partition).WithTimestamp(stamp).Exec())
		})
	}
	return requests.Wait()
}

func inParallel(ctx context.Context) (*errgroup.Group, context.Context) {
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(parallelRequests)
	return requests, ctx
}
