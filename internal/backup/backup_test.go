package backup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/ingest"
	"byline/internal/archive"
	"byline/internal/backup"
	"byline/internal/catalog"
	"byline/internal/eventlog/pebblelog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/store/pebblestore"
	"byline/internal/vault"
)

const (
	masterKey = "0123456789abcdef0123456789abcdef"
	someDay   = model.Day(20_000)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func newStore(t *testing.T) store.Store {
	s := must(pebblestore.Open("store", pebblestore.Options{FS: vfs.NewMem()}))
	t.Cleanup(func() { s.Close() })
	return s
}

// installation is a catalog and one site's archive, with no search engine.
type installation struct {
	backup.Source
	vault  *vault.Vault
	site   model.Site
	writer *archive.Writer
	sent   []uint64
}

func newInstallation(t *testing.T, key string) *installation {
	log := must(pebblelog.Open("log", pebblelog.Options{FS: vfs.NewMem()}))
	t.Cleanup(func() { log.Close() })
	in := &installation{Store: newStore(t), vault: must(vault.New(key))}
	in.Catalog = catalog.New(in.Store, in.vault, time.Now)
	in.Collector = ingest.NewCollector(log, in.Catalog, time.Now)
	in.site = must(in.Catalog.AddSite(t.Context(), catalog.NewSite{Domain: "news.example"}))
	_, box, err := in.Catalog.Owner(t.Context(), in.site)
	check(t, err)
	in.writer = must(archive.NewWriter(t.Context(), must(ledger.Take(t.Context(), in.Store, in.site.ID)), box))
	return in
}

// add commits one block.
func (in *installation) add(t *testing.T, day model.Day, count int) {
	events := make([]model.Event, count)
	for i := range events {
		key := uint64(len(in.sent) + 1)
		in.sent = append(in.sent, key)
		visit := &model.Visit{Visitor: key, URL: fmt.Sprint("https://news.example/", key), Source: "api"}
		events[i] = model.Event{Millis: day.UTC().UnixMilli() + int64(key), Key: key, Action: model.Pageview, Visit: visit}
	}
	check(t, in.writer.Append(t.Context(), events, func(*ledger.Tx, []model.Event) {}))
}

func (in *installation) stream(t *testing.T) []byte {
	var stream bytes.Buffer
	check(t, in.Write(t.Context(), &stream))
	return stream.Bytes()
}

func save(dir string, stream []byte) (backup.Summary, error) {
	return backup.Save(dir, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(stream)), nil })
}

func (in *installation) save(t *testing.T) string {
	dir := t.TempDir()
	must(save(dir, in.stream(t)))
	return dir
}

// keysIn returns the keys of the events that a store holds for the site.
func (in *installation) keysIn(t *testing.T, s store.Store) (keys []uint64, err error) {
	_, box, err := catalog.New(s, in.vault, time.Now).Owner(t.Context(), in.site)
	check(t, err)
	err = archive.Open(s, box, in.site.ID).Read(t.Context(), 0, math.MaxInt64, func(events []model.Event) error {
		for _, event := range events {
			keys = append(keys, event.Key)
		}
		return nil
	})
	slices.Sort(keys)
	return keys, err
}

// hookedStore lets a test act, or fail, before a read of blocks and before a write.
type hookedStore struct {
	store.Store
	beforeGet   func()
	beforeWrite func() error
}

func (s hookedStore) Get(ctx context.Context, refs []store.Ref) ([][]byte, error) {
	s.beforeGet()
	return s.Store.Get(ctx, refs)
}

func (s hookedStore) Write(ctx context.Context, stamp int64, rows []store.Row) error {
	if err := s.beforeWrite(); err != nil {
		return err
	}
	return s.Store.Write(ctx, stamp, rows)
}

func (s hookedStore) Swap(ctx context.Context, partition string, version int64, changes map[string][]byte) error {
	if err := s.beforeWrite(); err != nil {
		return err
	}
	return s.Store.Swap(ctx, partition, version, changes)
}

func TestBlocksMergedAwayDuringABackup(t *testing.T) {
	in := newInstallation(t, "")
	for range 10 {
		in.add(t, someDay, 1)
		in.add(t, someDay+1, 20)
	}
	acknowledged, reads := slices.Clone(in.sent), 0
	in.Store = hookedStore{Store: in.Store, beforeGet: func() {
		if reads++; reads <= 3 { // between the listing of a day and the read of its blocks
			for range 20 {
				in.add(t, someDay, 1)
			}
		}
	}}
	dir, restored := in.save(t), newStore(t)
	if summary := must(backup.Restore(t.Context(), dir, restored, in.vault)); len(summary.Damaged) > 0 || reads < 4 {
		t.Fatalf("after %d reads, the backup calls these damaged: %v", reads, summary.Damaged)
	}
	keys := must(in.keysIn(t, restored))
	if len(keys) < len(acknowledged) || !slices.Equal(keys, in.sent[:len(keys)]) {
		t.Fatalf("%d events were acknowledged before the backup, and it has %v", len(acknowledged), keys)
	}
}

func TestEveryDamagedOrMissingByteIsNoticed(t *testing.T) {
	in := newInstallation(t, "")
	in.add(t, someDay, 3)
	stream, dir := in.stream(t), t.TempDir()
	for at := range stream {
		damaged := slices.Clone(stream)
		damaged[at] ^= 1
		if _, err := save(dir, damaged); err == nil {
			t.Fatalf("a flipped bit in byte %d went unnoticed", at)
		}
		_, err := save(dir, stream[:at])
		wantError(t, err, "incomplete")
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Fatalf("failed backups left %v", left)
	}
	_, err := backup.Verify(dir)
	wantError(t, err, "no complete backup")
	must(save(dir, stream))
	_, err = save(dir, stream)
	wantError(t, err, "holds a backup already")
}

func TestARefusedRestoreWritesNothing(t *testing.T) {
	in := newInstallation(t, masterKey)
	in.add(t, someDay, 3)
	sound := in.stream(t)
	changed := func(at int) []byte {
		stream := slices.Clone(sound)
		stream[at]++
		return stream
	}
	for _, refusal := range []struct {
		stream    []byte
		key, want string
	}{
		{sound, "", "set BYLINE_MASTER_KEY"},
		{sound, masterKey + "x", "is not the key"},
		{changed(len(sound) - 200), masterKey, "the part at byte"},
		{changed(len("byline backup\n")), masterKey, "from a newer Byline"},
		{sound[:len(sound)-1], masterKey, "incomplete"},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, backup.FileName), refusal.stream, 0o600))
		target := hookedStore{Store: newStore(t), beforeWrite: func() error { return errors.New("it wrote") }}
		_, err := backup.Restore(t.Context(), dir, target, must(vault.New(refusal.key)))
		wantError(t, err, refusal.want)
	}
	_, err := backup.Restore(t.Context(), in.save(t), in.Store, in.vault)
	wantError(t, err, "not empty")
}

func TestARestoreInterruptedAtEachWrite(t *testing.T) {
	in := newInstallation(t, masterKey)
	in.add(t, someDay, 5)
	in.add(t, someDay+40, 5)
	dir, another := in.save(t), in.save(t)
	for allowed, finished := 1, false; !finished; allowed++ {
		restored, writes := newStore(t), 0
		_, err := backup.Restore(t.Context(), dir, hookedStore{Store: restored, beforeWrite: func() error {
			if writes++; writes > allowed {
				return errors.New("power cut")
			}
			return nil
		}}, in.vault)
		if finished = err == nil; !finished {
			wantError(t, backup.CheckWhole(t.Context(), restored), "has not finished")
		}
		_, err = backup.Restore(t.Context(), another, restored, in.vault)
		wantError(t, err, "not empty")

		must(backup.Restore(t.Context(), dir, restored, in.vault))
		check(t, backup.CheckWhole(t.Context(), restored))
		if keys := must(in.keysIn(t, restored)); !slices.Equal(keys, in.sent) {
			t.Fatalf("cut after %d writes, and repeated: got %v, want %v", allowed, keys, in.sent)
		}
		// --restore may stay on the command line of a server that has since taken events.
		must(backup.Restore(t.Context(), dir, hookedStore{Store: restored, beforeWrite: func() error { return errors.New("it wrote") }}, in.vault))
	}
}

func TestAnOvertakenRestoreUndoesNothing(t *testing.T) {
	in := newInstallation(t, "")
	in.add(t, someDay, 5)
	dir, sent := in.save(t), in.sent
	for pause := 1; ; pause++ {
		restored, writes := newStore(t), 0
		in.sent = slices.Clone(sent)
		_, err := backup.Restore(t.Context(), dir, hookedStore{Store: restored, beforeWrite: func() error {
			if writes++; writes == pause { // another node restores, and takes an event
				must(backup.Restore(t.Context(), dir, restored, in.vault))
				in.writer = must(archive.NewWriter(t.Context(), must(ledger.Take(t.Context(), restored, in.site.ID)), must(in.vault.Box(model.Customer{}))))
				in.add(t, someDay, 1)
			}
			return nil
		}}, in.vault)
		if writes < pause {
			return
		}
		if keys := must(in.keysIn(t, restored)); err == nil || !slices.Equal(keys, in.sent) {
			t.Fatalf("overtaken before write %d: error %v, got %v, want %v", pause, err, keys, in.sent)
		}
	}
}

func TestADamagedBlockIsNamedAndStaysNamed(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"checksum": func(block []byte) []byte { block[9]++; return block },
		"missing":  func([]byte) []byte { return nil },
	} {
		in := newInstallation(t, "")
		in.add(t, someDay, 5)
		ref := archive.BlockRef(in.site.ID, must(in.writer.Days(t.Context()))[0].Blocks[0].BlockID)
		check(t, in.Store.Write(t.Context(), 1, []store.Row{{Ref: ref, Value: damage(must(in.Store.Get(t.Context(), []store.Ref{ref}))[0])}}))
		restored := newStore(t)
		summary := must(backup.Restore(t.Context(), in.save(t), restored, in.vault))
		for _, text := range []string{"news.example", ref.Key, someDay.String(), name} {
			wantError(t, errors.New(strings.Join(summary.Damaged, "")), text)
		}
		_, err := in.keysIn(t, restored)
		wantError(t, err, ref.Key)
	}
}

func TestErasuresAndNewGenerationsSurviveARestore(t *testing.T) {
	in := newInstallation(t, "")
	in.add(t, someDay, 3)
	check(t, in.writer.Exclude(t.Context(), []model.Erasure{{Visitor: 2, Through: math.MaxInt64}})) // and its blocks are not purged yet
	restored := newStore(t)
	must(backup.Restore(t.Context(), in.save(t), restored, in.vault))
	if keys := must(in.keysIn(t, restored)); !slices.Equal(keys, []uint64{1, 3}) {
		t.Errorf("got events %v", keys)
	}
	if head := must(ledger.Read(t.Context(), restored, in.site.ID)); !head.Erased.Has(int(someDay)) || head.Erasing != 0 {
		t.Errorf("the restored writer would not finish the purge: %+v", head)
	}
	site := must(catalog.New(restored, in.vault, time.Now).Site(t.Context(), in.site.Domain))
	if site.Serving == in.site.Serving || site.Current().Timezone != "UTC" {
		t.Errorf("the site was %+v, and is %+v", in.site, site)
	}
}

func TestAFailureOnTheServerReachesTheClient(t *testing.T) {
	in := newInstallation(t, "")
	in.add(t, someDay, 3)
	in.Store = hookedStore{Store: in.Store, beforeGet: func() { check(t, in.Catalog.RemoveSite(t.Context(), in.site)) }}
	var stream bytes.Buffer
	wantError(t, in.Write(t.Context(), &stream), "removed")
	_, err := save(t.TempDir(), stream.Bytes())
	wantError(t, err, "news.example: it was removed")
}
