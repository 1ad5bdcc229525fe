package app

import (
	"context"
	"path/filepath"

	"byline/internal/eventlog/pebblelog"
	"byline/internal/store/pebblestore"
)

// StorageConfig says where the log, the archive and the catalog are.
type StorageConfig struct{}

func (a *App) openStorage(context.Context) error {
	store, err := pebblestore.Open(filepath.Join(a.Data, "store"), pebblestore.Options{FS: a.FS, Logger: a.Logger})
	if err != nil {
		return err
	}
	a.Store = store
	a.onClose(store.Close)
	log, err := pebblelog.Open(filepath.Join(a.Data, "log"), pebblelog.Options{FS: a.FS, Logger: a.Logger})
	if err != nil {
		return err
	}
	a.Log = log
	a.onClose(log.Close)
	return nil
}
