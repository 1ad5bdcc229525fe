// Package app wires the parts into a running server. `byline serve` and the tests share it.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"byline/api"
	"byline/ingest"
	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/eventlog"
	"byline/internal/fair"
	"byline/internal/metrics"
	"byline/internal/query"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/migrations"
	"byline/rollup"
	"byline/tiering"
)

// App is a running node. Every part exists on every node; its roles say which are put to work.
type App struct {
	Config
	URL string

	Store     store.Store
	Log       eventlog.Log
	Catalog   *catalog.Catalog
	Collector *ingest.Collector
	Indices   *engine.Indices
	Worker    *ingest.Worker
	Syncer    *ingest.Syncer
	Reports   *query.Service
	Meter     *metrics.Meter
	Router    *chi.Mux

	vault *vault.Vault
	deps  api.Deps

	ctx        context.Context // ends when the node stops
	stop       context.CancelCauseFunc
	tasks      []func(context.Context)
	started    bool
	background sync.WaitGroup
	drain      func() error
	closers    []func() error
	closeOnce  sync.Once
}

// Start returns once the node serves. The context bounds only that wait.
func Start(ctx context.Context, config Config) (*App, error) {
	a := &App{Config: config, Meter: metrics.New(), Router: chi.NewRouter(), drain: func() error { return nil }}
	a.Data, a.Logger = cmp.Or(a.Data, DefaultDataDir()), cmp.Or(a.Logger, slog.Default())
	if a.Clock == nil {
		a.Clock = time.Now
	}
	a.ctx, a.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	a.Router.Use(a.Meter.Measure)
	steps := []func(context.Context) error{
		a.prepare, a.listen, a.openStorage, a.openCatalog, a.restore, a.adoptCatalog, a.openSearch, a.wireCore,
		a.wireQueue, a.wireLifecycle, a.wireUpkeep, a.wirePublic, a.wireAlerts, a.wireParsely, a.wireDashboard,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	api.Mount(a.Router, a.deps)
	a.started = true
	for _, task := range a.tasks {
		a.Go(task)
	}
	if err := a.announce(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *App) prepare(context.Context) (err error) {
	if err := a.check(); err != nil {
		return err
	}
	if a.vault, err = vault.New(a.MasterKey); err != nil {
		return err
	}
	return os.MkdirAll(a.Data, 0o700)
}

func (a *App) openCatalog(context.Context) error {
	a.Catalog = catalog.New(a.Store, a.vault, a.Clock)
	return a.findAdminToken()
}

// adoptCatalog writes nothing to a catalog that this binary does not understand.
func (a *App) adoptCatalog(ctx context.Context) error {
	view, err := a.Catalog.View(ctx)
	if err == nil {
		err = migrations.CheckCatalog(view)
	}
	if err != nil {
		return err
	}
	a.Go(a.Catalog.KeepFresh)
	return a.Catalog.EncryptAll(ctx)
}

func (a *App) wireCore(context.Context) error {
	a.Collector = ingest.NewCollector(a.Log, a.Catalog, a.Clock)
	a.Syncer = &ingest.Syncer{Collector: a.Collector, Store: a.Store, Indices: a.Indices}
	turns := &fair.Turns{}
	a.Reports = query.NewService(query.Config{
		Store: a.Store, Log: a.Log, Catalog: a.Catalog, Indices: a.Indices, Clock: a.Clock, Logger: a.Logger, NoCache: !a.Cache,
		Budget: query.Budget{Slots: a.QuerySlots, MaxDocuments: a.QueryMaxDocuments, Timeout: a.QueryTimeout}, Turns: turns, Retention: tiering.Retention,
	})
	a.Worker = ingest.NewWorker(ingest.WorkerConfig{
		Store: a.Store, Catalog: a.Catalog, Clock: a.Clock, Logger: a.Logger, MaxNewPages: a.MaxNewPages,
		Builder:   rollup.NewBuilder(rollup.Config{Turns: turns, Indices: a.Indices, Clock: a.Clock, Logger: a.Logger, FullVisitorSets: a.FullVisitorSets}),
		Retention: tiering.Retention,
	})
	a.deps = api.Deps{
		Catalog: a.Catalog, Collector: a.Collector, Reports: a.Reports, Syncer: a.Syncer, Store: a.Store, Log: a.Log,
		AdminToken: a.AdminToken, Logger: a.Logger, Clock: a.Clock, Ready: a.ready, Metrics: a.Meter.Handler(), Meter: a.Meter,
	}
	if a.Has(WorkerRole) {
		a.Go(func(ctx context.Context) { a.fail(a.Log.Consume(ctx, a.Worker)) })
	}
	return nil
}

// ready returns nil if the node can do the work of its roles.
func (a *App) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if a.Has(CollectorRole) || a.Has(WorkerRole) {
		if err := a.Log.Ready(ctx); err != nil {
			return err
		}
	}
	if !a.Has(WorkerRole) && !a.Has(APIRole) {
		_, err := a.Catalog.View(ctx)
		return err
	}
	if _, err := a.Catalog.Latest(ctx); err != nil {
		return err
	}
	_, err := a.Indices.Ping(ctx)
	return err
}

// Has reports whether the node has a role.
func (a *App) Has(role Role) bool { return slices.Contains(a.Roles, role) }

// Go runs a task from when the node has started until it stops.
func (a *App) Go(task func(context.Context)) {
	if a.started {
		a.background.Go(func() { task(a.ctx) })
	} else {
		a.tasks = append(a.tasks, task)
	}
}

// onClose adds a step to Close. Steps run in reverse, after the tasks have ended.
func (a *App) onClose(step func() error) { a.closers = append(a.closers, step) }

// fail stops the node, if there is an error.
func (a *App) fail(err error) {
	if err != nil {
		a.stop(err)
	}
}

// Wait returns nil when ctx ends, or the failure that stopped the node before that.
func (a *App) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-a.ctx.Done():
		return context.Cause(a.ctx)
	}
}

// Close finishes the requests under way, and stops everything. What was acknowledged is already durable.
func (a *App) Close() (err error) {
	a.closeOnce.Do(func() {
		err = a.drain()
		a.stop(nil)
		a.background.Wait()
		for _, step := range slices.Backward(a.closers) {
			err = errors.Join(err, step())
		}
	})
	return err
}
