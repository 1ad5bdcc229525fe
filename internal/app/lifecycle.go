package app

import (
	"context"
	"time"

	"byline/api"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/status"
	"byline/migrations/rebuild"
	"byline/tiering"
)

// LifecycleConfig is the flags of tiering and of rebuilds.
type LifecycleConfig struct {
	TierEvery time.Duration `group:"Indices" default:"1h" help:"How often a worker drops, moves and creates indices. It merges once a day. 0 leaves it all to byline tier."`
	TierMoves int           `group:"Indices" default:"2" help:"How many indices move between nodes at once."`
	KeepOld   time.Duration `group:"Indices" default:"168h" help:"How long a rebuild keeps the old version for a rollback. 0 keeps it until it is dropped."`
}

func (a *App) wireLifecycle(context.Context) error {
	if a.TierEvery < 0 || a.KeepOld < 0 || a.TierMoves < 1 {
		return model.Errorf(model.Invalid, "--tier-every and --keep-old must not be negative, and --tier-moves must be above zero")
	}
	keeper := tiering.NewKeeper(a.Catalog, a.Store, a.Indices, a.Clock, a.TierMoves)
	rebuilds := &rebuild.Manager{
		Catalog: a.Catalog, Store: a.Store, Indices: a.Indices, Keeper: keeper, Clock: a.Clock, Logger: a.Logger,
		Sync: a.Syncer.Sync, Timeline: a.Reports.Timeline, KeepOld: a.KeepOld,
	}
	a.deps.LifecycleDeps = api.LifecycleDeps{
		Keeper: keeper, Rebuilds: rebuilds,
		Status: status.NewReader(status.Source{Catalog: a.Catalog, Store: a.Store, Log: a.Log, Indices: a.Indices, Meter: a.Meter, Rebuilds: rebuilds}),
	}
	if a.Has(WorkerRole) {
		a.Go(rebuilds.Run)
	}
	if a.Has(WorkerRole) && a.TierEvery > 0 {
		a.Go(func(ctx context.Context) { keeper.Schedule(ctx, a.TierEvery, a.Logger) })
	}
	return nil
}

// Status is what `byline status` shows.
func (a *App) Status(ctx context.Context) (status.Status, error) { return a.deps.Status(ctx) }

// template creates each index on its first tier.
func (a *App) template(plain engine.Template) engine.Template {
	return func(index layout.Index, info engine.Info) (engine.Definition, error) {
		definition, err := plain(index, info)
		if err == nil {
			err = a.deps.Keeper.Prepare(a.ctx, index, &definition)
		}
		return definition, err
	}
}
