package pebblestore_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/store/pebblestore"
	"byline/internal/store/storetest"
)

func open(tb testing.TB, dir string, disk vfs.FS) *pebblestore.Store {
	tb.Helper()
	s, err := pebblestore.Open(dir, pebblestore.Options{FS: disk})
	storetest.Must(tb, err)
	tb.Cleanup(func() { storetest.Must(tb, s.Close()) })
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, t.TempDir(), nil) })
}

// The power is cut after every write. None or half of what was not synced survives.
func TestAPowerCutLosesNothingAcknowledged(t *testing.T) {
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	s := open(t, "data/store", disk)
	var plain []store.Row
	var version int64
	for step := range int64(24) {
		switch step % 4 {
		case 0, 1:
			plain = append(plain, storetest.Row("plain", fmt.Sprint(step), storetest.Noise(uint8(step), 40_000)))
			storetest.Must(t, s.Write(t.Context(), step+1, plain[len(plain)-1:]))
		case 2:
			storetest.Must(t, s.Swap(t.Context(), "guarded", version, map[string][]byte{"version": fmt.Append(nil, version+1)}))
			version++
		case 3:
			storetest.Must(t, s.Drop(t.Context(), step+1, []string{"plain"}))
			for i := range plain {
				plain[i].Value = nil
			}
		}
		survivor := open(t, "data/store", disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: int(step/4%2) * 50, RNG: random}))
		storetest.WantRows(t, survivor, plain...)
		got, values, err := survivor.Load(t.Context(), "guarded", "version")
		if err != nil || got != version || version > 0 && string(values[0]) != fmt.Sprint(version) {
			t.Fatalf("step %d: version %d came back as %d with %q, %v", step, version, got, values, err)
		}
		storetest.Must(t, survivor.Close())
	}
}

func TestASecondOpenIsRefused(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, nil)
	if _, err := pebblestore.Open(dir, pebblestore.Options{}); model.CodeOf(err) != model.Conflict {
		t.Fatalf("the second Open returned %v", err)
	}
}
