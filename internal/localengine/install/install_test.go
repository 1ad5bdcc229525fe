package install

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestOnceRedoesAFailedInstallAndSharesAGoodOne(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	log := slog.New(slog.DiscardHandler)
	broken := errors.New("the network went away")
	_, err := Once(t.Context(), log, "tool", func(dir string) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "half"), 0o755), broken)
	})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}

	var fills atomic.Int32
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			_, err := Once(t.Context(), log, "tool", func(dir string) error {
				fills.Add(1)
				return os.Mkdir(dir, 0o755) // Fails if the half install is still there.
			})
			return err
		})
	}
	if err := callers.Wait(); err != nil || fills.Load() != 1 {
		t.Errorf("installed %d times: %v", fills.Load(), err)
	}
}
