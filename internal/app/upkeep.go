package app

import (
	"cmp"
	"context"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/backup"
	"byline/internal/upkeep"
)

// UpkeepConfig is the flags for restoring and checking.
type UpkeepConfig struct {
	Restore    string        `placeholder:"DIR" help:"Fill an empty installation from a backup."`
	CheckEvery time.Duration `default:"168h" help:"How often each site's indices are compared with its archive. 0 is never."`
}

func (a *App) restore(ctx context.Context) error {
	if a.Restore == "" {
		return backup.CheckWhole(ctx, a.Store)
	}
	a.Logger.Info("restoring", "backup", a.Restore)
	summary, err := backup.Restore(ctx, a.Restore, a.Store, a.vault)
	if err != nil {
		return err
	}
	a.Logger.Info("restored; reports return as their days are indexed, newest first", "as_of", summary.Began, "sites", summary.Sites, "events", summary.Events)
	if len(summary.Damaged) > 0 {
		a.Logger.Error("the backup was made from a damaged archive: run `byline check`", "blocks", summary.Damaged)
	}
	return nil
}

func (a *App) wireUpkeep(context.Context) error {
	a.Meter.Registry.MustRegister(upkeep.Health{Status: a.Status, Disk: cmp.Or(a.FS, vfs.Default), DataDir: a.Data})
	checker := upkeep.NewChecker(a.Worker, a.Meter.Registry)
	if a.Has(WorkerRole) {
		a.Go(checker.Answer)
	}
	if a.Has(WorkerRole) && a.CheckEvery > 0 {
		a.Go(func(ctx context.Context) { checker.Patrol(ctx, a.CheckEvery) })
	}
	scrubber := &upkeep.Scrubber{Catalog: a.Catalog, Store: a.Store, Clock: a.Clock, Logger: a.Logger}
	scrubber.EmbeddedStore, _ = a.Store.(upkeep.Compacter)
	scrubber.EmbeddedLog, _ = a.Log.(upkeep.Compacter)
	a.Go(scrubber.Run)
	return nil
}
