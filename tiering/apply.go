package tiering

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"byline/internal/engine"
	"byline/internal/model"
)

const (
	// A move has stalled once the engine has copied no shard at all for this long.
	stallAfter = 30 * time.Second
	// The engine renews its retention leases every 30 s.
	leaseTimeout = 2 * time.Minute
	mergeTimeout = 12 * time.Hour
	aliasTries   = 5
)

func (k *Keeper) perform(ctx context.Context, step Step, nodes Nodes) error {
	switch step.Action {
	case Drop:
		return k.drop(ctx, step)
	case Create:
		_, err := k.indices.Ensure(ctx, step.subject.Index)
		return err
	case Move:
		return k.move(ctx, step, nodes.Admitted(step.placement))
	default:
		return k.merge(ctx, step.subject)
	}
}

func (k *Keeper) drop(ctx context.Context, step Step) error {
	if step.unused {
		view, err := k.catalog.Latest(ctx)
		if err != nil {
			return err
		}
		if tenancyOf(view, nil).Tenants[step.subject.Family()] != nil {
			return errors.New("a site has begun to use it")
		}
	}
	// If another run has dropped it, a worker may have created it again, with another token.
	err := k.indices.Do(ctx, http.MethodGet, "/"+k.aliasOf(step.subject)+"/_alias", nil, nil)
	if engine.Refused(err, engine.IndexNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return k.indices.Delete(ctx, step.subject.Index)
}

func (k *Keeper) aliasOf(index Index) string { return index.Alias(k.indices.Prefix, index.Token) }

// settleAliases reads the aliases back, since two runs that saw different catalogs can each undo the other.
func (k *Keeper) settleAliases(ctx context.Context, steps []Step) error {
	for tries := 0; len(steps) > 0; tries++ {
		if tries == aliasTries {
			return fmt.Errorf("the alias of %s keeps changing: run again", steps[0].Index)
		}
		if err := k.setAliases(ctx, steps); err != nil {
			return err
		}
		state, err := k.Observe(ctx)
		if err != nil {
			return err
		}
		steps = only(Plan(state, Options{}), Alias)
	}
	return nil
}

func (k *Keeper) setAliases(ctx context.Context, steps []Step) error {
	var actions []engine.Object
	for _, step := range steps {
		target := engine.Object{"index": step.Index, "alias": step.subject.StableAlias(k.indices.Prefix)}
		maps.Copy(target, step.exposure.alias())
		actions = append(actions, engine.Object{map[bool]string{true: "add", false: "remove"}[step.exposure.Live]: target})
	}
	err := k.indices.Do(ctx, http.MethodPost, "/_aliases", engine.Object{"actions": actions}, nil)
	if engine.Refused(err, "aliases_not_found_exception") { // another run was first
		return nil
	}
	return err
}

// await asks until done says so, at first often.
func await(ctx context.Context, done func() (bool, error)) error {
	for wait := 50 * time.Millisecond; ; wait = min(wait*3/2, 2*time.Second) {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if err := model.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// move checks that the shards arrive, since the engine accepts a filter that it cannot satisfy.
func (k *Keeper) move(ctx context.Context, step Step, hosts Nodes) error {
	if err := k.indices.Do(ctx, http.MethodPut, "/"+step.Index+"/_settings", step.placement.settings(), nil); err != nil {
		return err
	}
	lastActive := time.Now()
	return await(ctx, func() (bool, error) {
		copies, err := readCopies(ctx, k.indices, step.Index)
		arrived := startedOn(copies, hosts)
		if err != nil || arrived == len(copies) {
			return true, err
		}
		health, err := readHealth(ctx, k.indices)
		if health.Relocating+health.Initializing > 0 {
			lastActive = time.Now()
		}
		if err == nil && time.Since(lastActive) > stallAfter {
			err = fmt.Errorf("%d of its %d shards arrived, and the engine moves no more: its _cluster/allocation/explain says why", arrived, len(copies))
		}
		return false, err
	})
}

// merge rewrites an index as one segment a shard, without what was deleted and without the copy of
// each document that the engine keeps to bring replicas up to date. It never blocks writes.
func (k *Keeper) merge(ctx context.Context, index Index) error {
	ctx, cancel := context.WithTimeout(ctx, mergeTimeout)
	defer cancel()
	alias := k.aliasOf(index)
	post := func(operation string) error {
		var reply struct {
			Shards struct{ Failed int } `json:"_shards"`
		}
		err := k.indices.Do(ctx, http.MethodPost, "/"+alias+"/"+operation, nil, &reply)
		if err == nil && reply.Shards.Failed > 0 {
			err = fmt.Errorf("%s failed on %d shards", operation, reply.Shards.Failed)
		}
		return err
	}
	// A merge keeps whatever is newer than a lease, or than the last commit that every copy has confirmed.
	if err := post("_flush"); err != nil {
		return err
	}
	if err := k.awaitLeases(ctx, alias); err != nil {
		return err
	}
	if index.Segments.Most == 1 && index.Segments.Unmerged {
		// The engine leaves a lone segment as it is. An empty document, which no query finds, makes a second.
		var fillers engine.Bulk
		for range index.Shards * index.Shards {
			fillers.Put([]byte(model.NewID()), 1, []byte("{}"))
		}
		if err := k.indices.Write(ctx, alias, &fillers); err != nil {
			return err
		}
	}
	// The old files stay until the last refresh.
	for _, operation := range []string{"_refresh", "_forcemerge?max_num_segments=1", "_refresh"} {
		if err := post(operation); err != nil {
			return err
		}
	}
	return nil
}

// awaitLeases returns once the engine no longer holds on to the history of the writes made so far.
func (k *Keeper) awaitLeases(ctx context.Context, alias string) error {
	written, deadline := map[string]int64{}, time.Now().Add(leaseTimeout)
	return await(ctx, func() (bool, error) {
		var reply struct {
			Indices map[string]struct {
				Shards map[string][]struct {
					Writes struct {
						Last int64 `json:"max_seq_no"`
					} `json:"seq_no"`
					Retention struct {
						Leases []struct {
							From int64 `json:"retaining_seq_no"`
						}
					} `json:"retention_leases"`
				}
			}
		}
		err := k.indices.Do(ctx, http.MethodGet, "/"+alias+"/_stats/docs?level=shards", nil, &reply)
		released := true
		for _, index := range reply.Indices {
			for shard, copies := range index.Shards {
				for _, held := range copies {
					if _, seen := written[shard]; !seen {
						written[shard] = held.Writes.Last
					}
					for _, lease := range held.Retention.Leases {
						released = released && lease.From > written[shard]
					}
				}
			}
		}
		if err == nil && !released && time.Now().After(deadline) {
			err = errors.New("the engine still keeps its history for a copy that is away: run again when the index is green")
		}
		return released, err
	})
}
