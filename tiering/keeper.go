package tiering

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/store"
)

const (
	// The first scheduled run lets the server start, yet comes within a short sitting at a laptop.
	firstRunAfter = 2 * time.Minute
	// One late event makes an index due for a merge, which rewrites all of it.
	scheduledMergesEvery = day
)

// Keeper surveys, plans and applies. It keeps no record: each run starts from what the engine says,
// and each step is safe to repeat, so a run may be killed, or meet one on another server.
type Keeper struct {
	catalog *catalog.Catalog
	ledgers store.Store
	indices *engine.Indices
	clock   model.Clock
	moves   int
	turn    *semaphore.Weighted
}

// NewKeeper returns the keeper of an installation's indices, which it creates from a template.
// It has at most this many moves in flight.
func NewKeeper(records *catalog.Catalog, ledgers store.Store, indices *engine.Indices, clock model.Clock, moves int) *Keeper {
	return &Keeper{catalog: records, ledgers: ledgers, indices: indices, clock: clock, moves: max(moves, 1), turn: semaphore.NewWeighted(1)}
}

// Prepare adds to a new index's definition its first tier, its replicas and its stable alias.
func (k *Keeper) Prepare(ctx context.Context, index layout.Index, definition *engine.Definition) error {
	var tenancy Tenancy
	err := k.catalog.Update(ctx, func(draft *catalog.View) error {
		if tenancy = tenancyOf(draft, nil); tenancy.Installation != "" {
			return nil
		}
		tenancy.Installation = model.NewID()
		return catalog.Installation.Put(draft, installationID, tenancy.Installation)
	})
	if err != nil {
		return err
	}
	nodes, err := readNodes(ctx, k.indices, func(string) string { return "" })
	if err != nil {
		return err
	}
	family := Family{index.Version, index.Namespace}
	policy := tenancy.policyOf(family)
	maps.Copy(definition.Settings, nodes.Place(policy.TierOf(index.Period, k.clock()), policy.Replicas).settings())
	if index.Period.Grain() == layout.Day {
		// Only a closed index can change its codec, and readers would notice that.
		definition.Settings["codec"] = "best_compression"
	}
	definition.Mappings["_meta"] = indexMeta{tenancy.Installation}
	if exposure := exposureOf(tenancy.Tenants[family]); exposure.Live {
		definition.Aliases = engine.Object{index.StableAlias(k.indices.Prefix): exposure.alias()}
	}
	return nil
}

// Observe reads all that a plan depends on.
func (k *Keeper) Observe(ctx context.Context) (state State, err error) {
	state = State{Now: k.clock(), Prefix: k.indices.Prefix}
	if state.Cluster, err = Survey(ctx, k.indices); err != nil {
		return state, err
	}
	view, err := k.catalog.Latest(ctx)
	if err == nil {
		state.Tenancy, err = ReadTenancy(ctx, view, k.ledgers)
	}
	return state, err
}

// Report is told of each step once it has ended, and how many the run has. Calls do not overlap.
type Report func(step Step, total int)

// Run brings the indices in line with the policy, and returns when their shards have arrived.
// A step that fails stops no other.
func (k *Keeper) Run(ctx context.Context, options Options, report Report) error {
	if !options.DryRun {
		if err := k.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		defer k.turn.Release(1)
	}
	state, err := k.Observe(ctx)
	if err != nil {
		return err
	}
	var (
		steps     = Plan(state, options)
		reporting sync.Mutex
		failed    []Step
	)
	finish := func(step Step, err error) {
		reporting.Lock()
		defer reporting.Unlock()
		// An index that is gone needs nothing more: another run has dropped it.
		if err != nil && !engine.Refused(err, engine.IndexNotFound) {
			step.Error = err.Error()
		}
		if step.Error != "" {
			failed = append(failed, step)
		}
		report(step, len(steps))
	}
	for _, action := range order {
		var due []Step
		for _, step := range only(steps, action) {
			if options.DryRun || step.Error != "" || action == Keep {
				finish(step, nil)
			} else {
				due = append(due, step)
			}
		}
		k.apply(ctx, action, due, state.Nodes, finish)
	}
	if ctx.Err() != nil || failed == nil || options.DryRun {
		return ctx.Err()
	}
	return model.Errorf(model.Unavailable, "%d of %d steps were not done; the first was to %s %s (%s): %s",
		len(failed), len(steps), failed[0].Action, failed[0].Index, failed[0].Reason, failed[0].Error)
}

func only(steps []Step, action Action) []Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step Step) bool { return step.Action != action })
}

func (k *Keeper) apply(ctx context.Context, action Action, steps []Step, nodes Nodes, finish func(Step, error)) {
	if action == Alias {
		err := k.settleAliases(ctx, steps)
		for _, step := range steps {
			finish(step, err)
		}
		return
	}
	var running errgroup.Group
	running.SetLimit(cmp.Or(map[Action]int{Move: k.moves}[action], 1))
	for _, step := range steps {
		running.Go(func() error {
			if ctx.Err() == nil {
				finish(step, k.perform(ctx, step, nodes))
			}
			return nil
		})
	}
	_ = running.Wait() // failures went to finish
}

// FollowCatalog does the steps that a change of generations calls for: it points the stable aliases
// at those that serve, in one atomic change, and drops the indices that none uses.
func (k *Keeper) FollowCatalog(ctx context.Context) error {
	state, err := k.Observe(ctx)
	if err != nil {
		return err
	}
	steps := Plan(state, Options{})
	err = k.settleAliases(ctx, only(steps, Alias))
	for _, step := range steps {
		if step.unused {
			err = cmp.Or(err, k.drop(ctx, step))
		}
	}
	return err
}

// Schedule runs at an interval until ctx ends. It merges in its first run, and then once a day.
func (k *Keeper) Schedule(ctx context.Context, every time.Duration, logger *slog.Logger) {
	var merged time.Time
	for wait := min(every, firstRunAfter); ; wait = every {
		if model.Sleep(ctx, wait) != nil {
			return
		}
		// By the wall clock, which goes on while a laptop sleeps.
		now := time.Now().Round(0)
		options := Options{NoMerge: now.Sub(merged) < scheduledMergesEvery}
		err := k.Run(ctx, options, func(step Step, _ int) {
			if !options.NoMerge && step.Action == Merge {
				merged = now
			}
			logger.Debug("tiering", "action", step.Action, "index", step.Index, "reason", step.Reason, "error", step.Error)
		})
		if err != nil && ctx.Err() == nil {
			logger.Warn("tiering is incomplete: see `byline tier --dry-run`", "error", err)
		}
	}
}
