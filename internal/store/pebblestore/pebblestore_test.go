package pebblestore_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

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
