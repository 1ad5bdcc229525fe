package archive

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
)

const someDay model.Day = 20_000

var midnight = someDay.UTC().UnixMilli()

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) store.Store {
	s, err := pebblestore.Open("store", pebblestore.Options{FS: vfs.NewMem()})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func take(t *testing.T, s store.Store) *Writer {
	l, err := ledger.Take(t.Context(), s, "site")
	check(t, err)
	w, err := NewWriter(t.Context(), l, plainBox(t))
	check(t, err)
	return w
}

func add(t *testing.T, w *Writer, events ...model.Event) error {
	return w.Append(t.Context(), slices.Clone(events), func(*ledger.Tx, []model.Event) {})
}

func event(millis int64, key, visitor uint64) model.Event {
	return model.Event{Millis: millis, Key: key, Action: model.Pageview, Visit: &model.Visit{Visitor: visitor, URL: fmt.Sprint("/", key%7), Source: "api"}}
}

type identity struct {
	millis int64
	key    uint64
}

func read(t *testing.T, s store.Store, from, to int64) (found []identity) {
	check(t, Open(s, plainBox(t), "site").Read(t.Context(), from, to, func(events []model.Event) error {
		for _, e := range events {
			found = append(found, identity{e.Millis, e.Key})
		}
		return nil
	}))
	return found
}

func storedRows(t *testing.T, w *Writer) (rows int) {
	for number := int64(0); number <= w.ledger.Head().Blocks; number += blocksPerPartition {
		keys := store.Range{Partition: BlockRef("site", ledger.BlockID{Number: number}).Partition}
		check(t, w.store.Scan(t.Context(), keys, func(string, []byte) error { rows++; return nil }))
	}
	return rows
}

func TestReadsEachEventOnceThroughMergesErasuresAndEpochs(t *testing.T) {
	for seed := range uint64(4) {
		random, s := rand.New(rand.NewPCG(seed, 1)), newStore(t)
		w, visitors, erased := take(t, s), map[identity]uint64{}, map[uint64]bool{}
		for range 300 {
			var err error
			switch roll := random.IntN(100); {
			case roll < 3:
				w = take(t, s)
			case roll < 5:
				visitor := 1 + random.Uint64N(40)
				erased[visitor] = true
				err = w.Exclude(t.Context(), []model.Erasure{{Visitor: visitor, Through: 1 << 50}})
			case roll < 8:
				err = w.Tidy(t.Context(), model.Runs{{int(someDay), int(someDay) + 2}})
			default:
				var batch []model.Event
				for range 1 + random.IntN(30) {
					id := identity{midnight + random.Int64N(300)*model.DayMillis/100, random.Uint64N(20)}
					visitors[id] = cmp.Or(visitors[id], 1+random.Uint64N(40))
					batch = append(batch, event(id.millis, id.key, visitors[id]))
				}
				err = add(t, w, batch...)
			}
			check(t, err)
		}
		from, to := midnight+random.Int64N(model.DayMillis), midnight+2*model.DayMillis+random.Int64N(model.DayMillis)
		var want []identity
		for id, visitor := range visitors {
			if !erased[visitor] && id.millis >= from && id.millis < to {
				want = append(want, id)
			}
		}
		slices.SortFunc(want, func(a, b identity) int { return cmp.Or(cmp.Compare(a.millis, b.millis), cmp.Compare(a.key, b.key)) })
		if got := read(t, s, from, to); !slices.Equal(got, want) {
			t.Fatalf("seed %d: read %d events, want %d", seed, len(got), len(want))
		}
	}
}

func TestAStaleWriterCannotCommit(t *testing.T) {
	s := newStore(t)
	stale, current := take(t, s), take(t, s)
	check(t, add(t, current, event(midnight, 1, 1)))
	if err := add(t, stale, event(midnight, 2, 1)); !errors.Is(err, ledger.ErrFenced) {
		t.Fatalf("got %v", err)
	}
	if got := read(t, s, midnight, midnight+1); !slices.Equal(got, []identity{{midnight, 1}}) {
		t.Fatalf("got %v", got)
	}
}

func TestIdenticalLinesOfAFileStayApartAndMatchItsCopy(t *testing.T) {
	s := newStore(t)
	w := take(t, s)
	for _, file := range []struct {
		source string
		lines  uint64
	}{{"log/a/1", 2}, {"log/a/1", 2}, {"log/b/1", 3}} {
		for line := range file.lines {
			e := event(midnight, 100, 1)
			e.Line, e.Source = line+1, file.source
			check(t, add(t, w, e))
		}
	}
	if got := read(t, s, midnight, midnight+1); len(got) != 3 {
		t.Fatalf("got %v", got)
	}
}

func addBlocks(t *testing.T, w *Writer, blocks int64) {
	check(t, w.change(t.Context(), func(c *change) error {
		day := Day{Day: someDay, Origins: map[string]Brought{}}
		for i := range blocks {
			day.Blocks = append(day.Blocks, c.encode([]model.Event{event(midnight+i, 1, uint64(1+i))})...)
			day.Blocks[i].Events = smallBlockEvents // so that it is left unmerged
		}
		return c.put(day)
	}))
}

type tally struct {
	blocks int
	damage []error
}

func (c *tally) Plain(store.Row) error       { c.blocks++; return nil }
func (c *tally) Ledger(string, []byte) error { return nil }
func (c *tally) Damaged(err error)           { c.damage = append(c.damage, err) }

func TestALostListOfBlocksIsMadeAnew(t *testing.T) {
	const blocks = 3 * blocksPerShelf
	s := newStore(t)
	w := take(t, s)
	check(t, add(t, w, event(midnight-1, 1, 1)))
	addBlocks(t, w, blocks)
	row, _, err := w.row(t.Context(), someDay)
	check(t, err)
	lost := []store.Row{{Ref: BlockRef("site", row.Shelves[1])}, {Ref: BlockRef("site", ledger.BlockID{Number: 7, Epoch: 1})}}
	check(t, s.Write(t.Context(), w.ledger.Stamp(), lost))
	w.ForgetShelves()
	if _, _, err := w.Day(t.Context(), someDay); !IsDamage(err) {
		t.Fatalf("got %v", err)
	}
	var backup tally
	_, _, err = w.Copy(t.Context(), &backup)
	if check(t, err); backup.blocks != blocks || len(backup.damage) != 1 || !strings.Contains(backup.damage[0].Error(), "1 of the listed blocks") {
		t.Errorf("the copy has %d blocks, and was told %v", backup.blocks, backup.damage)
	}
	var discarded []string
	check(t, w.DiscardDamaged(t.Context(), someDay, func(_ *ledger.Tx, what string, _ Span) { discarded = append(discarded, what) }))
	if len(discarded) != 1 || !strings.Contains(discarded[0], "lacks 1 of them") {
		t.Errorf("discarded %q", discarded)
	}
	check(t, w.Sweep(t.Context()))
	if events, rows := len(read(t, s, midnight, midnight+model.DayMillis)), storedRows(t, w); events != blocks-1 || rows != blocks+2 {
		t.Errorf("there are %d events in %d rows", events, rows)
	}
}

func TestALargeDayKeepsASmallRow(t *testing.T) {
	const blocks = 3 * blocksPerShelf
	s := newStore(t)
	w := take(t, s)
	addBlocks(t, w, blocks)
	check(t, add(t, w, event(midnight+blocks, 1, 1<<40)))
	row, _, err := w.row(t.Context(), someDay)
	if check(t, err); len(row.Shelves) != 2 || len(row.Blocks) != blocksPerShelf+1 {
		t.Fatalf("the row has %d shelves and %d blocks", len(row.Shelves), len(row.Blocks))
	}

	check(t, w.Exclude(t.Context(), []model.Erasure{{Visitor: blocksPerShelf + 5, Through: 1 << 50}}))
	check(t, w.ledger.Update(t.Context(), func(tx *ledger.Tx) error { tx.Erasing = 0; return nil }))
	_, err = w.Purge(t.Context(), someDay, 1<<50)
	check(t, cmp.Or(err, w.Sweep(t.Context())))
	if events, rows := len(read(t, s, midnight, midnight+model.DayMillis)), storedRows(t, w); events != blocks || rows != blocks+2 {
		t.Fatalf("after an erasure there are %d events in %d rows", events, rows)
	}
	check(t, cmp.Or(w.Drop(t.Context(), someDay, func(*ledger.Tx) {}), w.Sweep(t.Context())))
	if rows := storedRows(t, w); rows != 0 {
		t.Fatalf("%d rows outlive their day", rows)
	}
}

func TestADamagedOrMissingBlockIsNamed(t *testing.T) {
	for _, value := range [][]byte{nil, []byte("not a block")} {
		s := newStore(t)
		w := take(t, s)
		check(t, add(t, w, event(midnight, 1, 1)))
		ref := BlockRef("site", ledger.BlockID{Epoch: 1})
		check(t, s.Write(t.Context(), w.ledger.Stamp(), []store.Row{{Ref: ref, Value: value}}))
		err := w.Read(t.Context(), midnight, midnight+1, func([]model.Event) error { return nil })
		if err == nil || !strings.Contains(err.Error(), ref.Key) {
			t.Errorf("got %v", err)
		}
		for i := range int64(2 * mergeFanIn) { // enough to try a merge
			check(t, add(t, w, event(midnight+1+i, 1, 2)))
		}
		if later := read(t, s, midnight+1, midnight+model.DayMillis); len(later) != 2*mergeFanIn {
			t.Errorf("%d later events were kept", len(later))
		}
	}
}

func plainBox(t *testing.T) vault.Box {
	v, err := vault.New("")
	check(t, err)
	box, err := v.Box(model.Customer{})
	check(t, err)
	return box
}
