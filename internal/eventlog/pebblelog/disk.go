package pebblelog

import (
	"context"
	"time"

	"byline/internal/model"
)

const (
	diskCheckInterval = 250 * time.Millisecond // too short for appends to use up the reserve
	reclaimInterval   = 2 * time.Second
	minReclaimBytes   = 32 << 20 // less is not worth a compaction
)

// Compact removes the records that are done from the disk.
func (l *Log) Compact(ctx context.Context) error { return l.db.CompactAll(ctx) }

// Ready implements eventlog.Log.
func (l *Log) Ready(context.Context) error {
	if l.diskFull.Load() {
		return model.Errorf(model.Unavailable, "the data directory's disk has under %d MiB free: new events are refused until there is room", l.minFreeBytes>>20)
	}
	return nil
}

// checkDisk notes whether the reserve is free. Pebble cannot survive a failed write, so appends
// stop before one. A file system that cannot tell its free space is taken to have room.
func (l *Log) checkDisk() {
	usage, err := l.db.FS.GetDiskUsage(l.dir)
	full := err == nil && usage.AvailBytes < l.minFreeBytes
	switch wasFull := l.diskFull.Swap(full); {
	case full && !wasFull:
		l.db.Logger.Error("the disk is nearly full: refusing new events", "dir", l.dir, "free_bytes", usage.AvailBytes)
	case wasFull && !full:
		l.db.Logger.Info("the disk has room again: accepting new events", "dir", l.dir)
	}
}

// reclaim compacts once about half of the tables is done, which Pebble would not do for an idle
// log. Waiting for half keeps the rewriting of a long backlog proportional to its size.
func (l *Log) reclaim(ctx context.Context) {
	done := l.doneBytes.Load()
	if done < minReclaimBytes || done < l.db.Metrics().Table.Local.LiveSize/2 {
		return
	}
	if err := l.Compact(ctx); err == nil {
		l.doneBytes.Add(-done)
	} else if ctx.Err() == nil {
		l.db.Logger.Warn("could not compact the log", "dir", l.dir, "error", err)
	}
}

func every(ctx context.Context, interval time.Duration, task func()) {
	for model.Sleep(ctx, interval) == nil {
		task()
	}
}
