// Package storetest holds every store adapter to the contract of package store.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/store"
)

// Run tests the store that open returns. The tests use different partitions, so it may be the same one.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"RandomOperationsMatchAMap":   randomOperationsMatchAMap,
		"ThousandsOfRows":             thousandsOfRows,
		"LargestValues":               largestValues,
		"VisitMayStopOrCallTheStore":  visitMayStopOrCallTheStore,
		"StaleSwapChangesNothing":     staleSwapChangesNothing,
		"LargeSwap":                   largeSwap,
		"ConcurrentSwapsLoseNoUpdate": concurrentSwapsLoseNoUpdate,
		"BadCallsAreRefused":          badCallsAreRefused,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Noise returns bytes that do not compress, the same for the same seed.
func Noise(seed uint8, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise) // never fails
	return noise
}

// Row is short for a store.Row.
func Row(partition, key string, value []byte) store.Row {
	return store.Row{Partition: partition, Key: key, Value: value}
}

// WantRows checks that Get returns the rows' values.
func WantRows(t *testing.T, s store.Store, rows ...store.Row) {
	t.Helper()
	refs := make([]store.Ref, len(rows))
	for i, row := range rows {
		refs[i] = row.Ref
	}
	values, err := s.Get(t.Context(), refs)
	Must(t, err)
	wantValues(t, values, rows)
}

func wantValues(t *testing.T, values [][]byte, rows []store.Row) {
	t.Helper()
	if len(values) != len(rows) {
		t.Fatalf("got %d values, want %d", len(values), len(rows))
	}
	for i, row := range rows {
		if !bytes.Equal(values[i], row.Value) || (values[i] == nil) != (row.Value == nil) {
			t.Fatalf("row %q is %.20q, want %.20q", row.Ref, values[i], row.Value)
		}
	}
}

func wantLoad(t *testing.T, s store.Store, partition string, version int64, rows ...store.Row) {
	t.Helper()
	keys := make([]string, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	got, values, err := s.Load(t.Context(), partition, keys...)
	Must(t, err)
	if got != version {
		t.Fatalf("%s has version %d, want %d", partition, got, version)
	}
	wantValues(t, values, rows)
}

// wantRange checks that a Scan or List visits exactly those of all that lie in keys, in order.
func wantRange(t *testing.T, scan func(context.Context, store.Range, store.Visit) error, keys store.Range, all map[string][]byte) {
	t.Helper()
	var want []store.Row
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key] != nil && key >= keys.From && (keys.To == "" || key < keys.To) {
			want = append(want, Row(keys.Partition, key, all[key]))
		}
	}
	var values [][]byte
	Must(t, scan(t.Context(), keys, func(key string, value []byte) error {
		if len(values) >= len(want) || key != want[len(values)].Key {
			return fmt.Errorf("range %q: unexpected key %q at position %d", keys, key, len(values))
		}
		values = append(values, value)
		return nil
	}))
	wantValues(t, values, want)
}

// The names are prefixes of each other and the keys are not text, and both key spaces use the same ones.
func randomOperationsMatchAMap(t *testing.T, s store.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	partitions := []string{"model", "model/", "model/é'"}
	keys := []string{"\x00", "\x00\x00", "/", "a", "a\x00", "ab", "\x7f", "\x80", "\xff", "\xff\xff"}
	bounds := append([]string{""}, keys...)
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	plain, guarded := map[string]map[string][]byte{}, map[string]map[string][]byte{}
	for _, partition := range partitions {
		plain[partition], guarded[partition] = map[string][]byte{}, map[string][]byte{}
	}
	versions := map[string]int64{}

	for stamp := int64(1); stamp <= 120; stamp++ {
		partition := pick(partitions)
		changes := map[string][]byte{}
		for range random.IntN(6) {
			changes[pick(keys)] = [][]byte{nil, {0}, fmt.Append(nil, random.Int())}[random.IntN(3)]
		}
		switch operation := random.IntN(10); {
		case operation == 0:
			Must(t, s.Drop(t.Context(), stamp, []string{partition, "model/absent"}))
			clear(plain[partition])
		case operation < 6:
			rows, err := store.SwapRows(partition, changes)
			Must(t, err)
			Must(t, s.Write(t.Context(), stamp, rows))
			maps.Copy(plain[partition], changes)
		default:
			Must(t, s.Swap(t.Context(), partition, versions[partition], changes))
			versions[partition]++
			maps.Copy(guarded[partition], changes)
		}

		partition = pick(partitions)
		var gets, loads []store.Row
		for range random.IntN(8) {
			other, key := pick(partitions), pick(keys)
			gets = append(gets, Row(other, key, plain[other][key]))
			loads = append(loads, Row(partition, key, guarded[partition][key]))
		}
		WantRows(t, s, gets...)
		wantLoad(t, s, partition, versions[partition], loads...)
		span := store.Range{Partition: partition, From: pick(bounds[:4]), To: pick(bounds)}
		wantRange(t, s.Scan, span, plain[partition])
		wantRange(t, s.List, span, guarded[partition])
	}
}

func thousandsOfRows(t *testing.T, s store.Store) {
	var rows, absent []store.Row
	first := map[string][]byte{}
	for i := range 6000 {
		row := Row(fmt.Sprint("many/", i%3), strconv.Itoa(i), fmt.Append(nil, "value ", i))
		rows, absent = append(rows, row), append(absent, Row(row.Partition, row.Key+"?", nil))
		if i%3 == 0 {
			first[row.Key] = row.Value
		}
	}
	Must(t, s.Write(t.Context(), 1, rows))
	WantRows(t, s, append(absent, rows...)...)
	wantRange(t, s.Scan, store.Range{Partition: "many/0"}, first)
}

func largestValues(t *testing.T, s store.Store) {
	var rows []store.Row
	all := map[string][]byte{}
	for i := range uint8(5) { // more than a Cassandra frame together
		key := fmt.Sprint(i)
		all[key] = Noise(i, store.MaxValueBytes)
		rows = append(rows, Row("large", key, all[key]))
	}
	Must(t, s.Write(t.Context(), 1, rows))
	WantRows(t, s, rows...)
	wantRange(t, s.Scan, store.Range{Partition: "large"}, all)
}

func visitMayStopOrCallTheStore(t *testing.T, s store.Store) {
	ctx, value := t.Context(), []byte("v")
	Must(t, s.Write(ctx, 1, []store.Row{Row("visit", "a", value), Row("visit", "b", value)}))
	Must(t, s.Swap(ctx, "visit", 0, map[string][]byte{"a": value, "b": value}))
	stop, visits := errors.New("stop"), int64(0)
	visit := func(string, []byte) error {
		visits++
		Must(t, s.Swap(ctx, "visit", visits, nil))
		Must(t, s.Write(ctx, 1+visits, []store.Row{Row("visit", "a", value)}))
		return stop
	}
	all := store.Range{Partition: "visit"}
	if scan, list := s.Scan(ctx, all, visit), s.List(ctx, all, visit); !errors.Is(scan, stop) || !errors.Is(list, stop) || visits != 2 {
		t.Fatalf("Scan returned %v and List %v, after %d visits", scan, list, visits)
	}
}

func staleSwapChangesNothing(t *testing.T, s store.Store) {
	wantConflict := func(version int64) {
		t.Helper()
		if err := s.Swap(t.Context(), "stale", version, map[string][]byte{"kept": nil, "new": {1}}); !errors.Is(err, store.ErrConflict) {
			t.Fatalf("Swap at version %d returned %v", version, err)
		}
	}
	wantConflict(1)
	wantLoad(t, s, "stale", 0, Row("stale", "new", nil))
	Must(t, s.Swap(t.Context(), "stale", 0, map[string][]byte{"kept": {7}}))
	wantConflict(0)
	wantConflict(2)
	wantLoad(t, s, "stale", 1, Row("stale", "new", nil), Row("stale", "kept", []byte{7}))

	Must(t, s.Swap(t.Context(), "stale", 1, map[string][]byte{"kept": nil}))
	wantConflict(0) // an emptied partition keeps its version
	wantLoad(t, s, "stale", 2, Row("stale", "kept", nil))
}

func largeSwap(t *testing.T, s store.Store) {
	changes := map[string][]byte{"head": Noise(0, store.MaxValueBytes)}
	for i := range 1200 {
		changes[fmt.Sprint("day/", i)] = fmt.Append(Noise(1, 1000), i)
	}
	Must(t, s.Swap(t.Context(), "large", 0, changes))
	rows, err := store.SwapRows("large", changes)
	Must(t, err)
	wantLoad(t, s, "large", 1, rows...)
	wantRange(t, s.List, store.Range{Partition: "large"}, changes)
}

// Each writer keeps two rows equal to the version, so a torn Load or a lost update shows.
func concurrentSwapsLoseNoUpdate(t *testing.T, s store.Store) {
	const writers, each = 4, 10
	var group errgroup.Group
	winners := make(chan int64, writers*each)
	for range writers {
		group.Go(func() error {
			for won := 0; won < each; {
				version, values, err := s.Load(t.Context(), "race", "a", "z")
				if err == nil {
					if want := strconv.FormatInt(version, 10); version > 0 && (string(values[0]) != want || string(values[1]) != want) {
						return fmt.Errorf("version %d has rows %q", version, values)
					}
					next := strconv.AppendInt(nil, version+1, 10)
					err = s.Swap(t.Context(), "race", version, map[string][]byte{"a": next, "z": next})
				}
				if err == nil {
					winners <- version
					won++
				} else if !errors.Is(err, store.ErrConflict) && model.CodeOf(err) != model.Unavailable {
					return err
				}
			}
			return nil
		})
	}
	Must(t, group.Wait())
	close(winners)
	seen := map[int64]bool{}
	for version := range winners {
		if seen[version] {
			t.Fatalf("two swaps won at version %d", version)
		}
		seen[version] = true
	}
}

func badCallsAreRefused(t *testing.T, s store.Store) {
	good := Row("bad", "good", []byte{1})
	for _, bad := range []store.Row{
		Row("bad", "", []byte{1}), Row("b\x00d", "key", []byte{1}), Row("bad", "key", []byte{}),
		Row("bad", "key", make([]byte, store.MaxValueBytes+1)), Row("bad", string(make([]byte, store.MaxNameBytes+1)), []byte{1}),
	} {
		for _, err := range []error{
			s.Write(t.Context(), 1, []store.Row{good, bad}),
			s.Swap(t.Context(), bad.Partition, 0, map[string][]byte{bad.Key: bad.Value}),
		} {
			if code := model.CodeOf(err); code != model.Invalid && code != model.TooLarge {
				t.Errorf("writing %.20q returned %v", bad.Ref, err)
			}
		}
	}
	WantRows(t, s, Row("bad", "good", nil))
	wantLoad(t, s, "bad", 0)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Get(ended, []store.Ref{good.Ref}); !errors.Is(err, context.Canceled) {
		t.Errorf("Get with an ended context returned %v", err)
	}
}
