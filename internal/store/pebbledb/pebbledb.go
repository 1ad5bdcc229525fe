// Package pebbledb opens and closes Pebble the same way for the embedded store and the embedded log.
package pebbledb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/model"
)

// memTableBytes keeps a 4 MiB value in the ordinary write path. Pebble holds up to three such tables.
const memTableBytes = 16 << 20

// DB is a Pebble database that may be closed while it is in use. Keys must sort below "\xff".
type DB struct {
	*pebble.DB
	FS     vfs.FS
	Logger *slog.Logger

	lock   *pebble.Lock
	mu     sync.Mutex
	closed bool
	users  sync.WaitGroup
}

// Open opens or creates the database in dir. It completes options; disk and logger may be nil.
func Open(dir string, disk vfs.FS, logger *slog.Logger, options *pebble.Options) (*DB, error) {
	db := &DB{FS: cmp.Or(disk, vfs.Default), Logger: cmp.Or(logger, slog.Default())}
	err := makeDurableDir(db.FS, dir)
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", dir, err)
	}
	if db.lock, err = pebble.LockDirectory(dir, db.FS); err != nil {
		if _, unwritable := errors.AsType[*fs.PathError](err); unwritable {
			return nil, fmt.Errorf("lock %s: %w", dir, err)
		}
		return nil, model.Errorf(model.Conflict, "%s is in use by another Byline process: stop it, or choose another data directory (%w)", dir, err)
	}
	options.FS, options.Lock = db.FS, db.lock
	options.Logger = slogLogger{db.Logger.With("dir", dir)}
	options.Cleaner = deleteCleaner{}
	options.FormatMajorVersion = pebble.FormatTableFormatV6
	options.MemTableSize = memTableBytes
	if db.DB, err = pebble.Open(dir, options); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", dir, err), db.lock.Close())
	}
	return db, nil
}

// makeDurableDir creates dir and its parents so that a power cut cannot unlink them.
func makeDurableDir(disk vfs.FS, dir string) error {
	parent := disk.PathDir(dir)
	if _, err := disk.Stat(dir); err == nil || parent == dir {
		return nil
	}
	if err := makeDurableDir(disk, parent); err != nil {
		return err
	}
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := disk.OpenDir(parent)
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}

// Use runs work unless ctx has ended or the database is closed, where Pebble would panic. Calls may nest.
func (db *DB) Use(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	db.mu.Lock()
	if db.closed {
		db.mu.Unlock()
		return model.Errorf(model.Unavailable, "the server is shutting down")
	}
	db.users.Add(1)
	db.mu.Unlock()
	defer db.users.Done()
	return work()
}

// CompactAll rewrites the files that hold deleted or replaced values. Pebble unlinks the old
// files in the background, once no reader has them open.
func (db *DB) CompactAll(ctx context.Context) error {
	return db.Use(ctx, func() error { return db.Compact(ctx, []byte{0}, []byte{0xff}, true) })
}

// Close waits for running calls and releases the directory. A second call does nothing.
func (db *DB) Close() error {
	db.mu.Lock()
	wasClosed := db.closed
	db.closed = true
	db.mu.Unlock()
	if wasClosed {
		return nil
	}
	db.users.Wait()
	return errors.Join(db.DB.Close(), db.lock.Close())
}

// deleteCleaner deletes obsolete files. Embedding ArchiveCleaner is how Pebble is told not to
// recycle write-ahead logs, in which erased data would linger.
type deleteCleaner struct {
	pebble.DeleteCleaner
	noRecycling
}

type noRecycling struct{ pebble.ArchiveCleaner }

type slogLogger struct{ *slog.Logger }

func (l slogLogger) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l slogLogger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble would go on to acknowledge a write that failed.
func (l slogLogger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}
