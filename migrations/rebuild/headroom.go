package rebuild

import (
	"context"
	"slices"

	"github.com/docker/go-units"

	"byline/internal/catalog"
	"byline/internal/layout"
	"byline/internal/model"
	"byline/tiering"
)

// New indices are larger than those they replace until they are merged.
const unmergedFactor = 2

// headroom is what the cluster holds and can still take.
type headroom struct {
	tiering.Cluster
	shares map[tiering.Family]map[string]float64
}

// move is a site that is to be built again in a family.
type move struct {
	site model.Site
	to   tiering.Family
}

func (m *Manager) measure(ctx context.Context) (room headroom, err error) {
	room.shares = map[tiering.Family]map[string]float64{}
	room.Cluster, err = tiering.Survey(ctx, m.Indices)
	for _, index := range room.Indices {
		if family := index.Family(); err == nil && room.shares[family] == nil {
			room.shares[family], err = tiering.Shares(ctx, m.Indices, room.Cluster, family)
		}
	}
	return room, err
}

// versionsFor picks each namespace's version, given the least that will do. It joins the newest that
// serves, since each costs shards, and passes over those that are left from earlier jobs.
func (h headroom) versionsFor(view *catalog.View, floors map[string]int) map[string]int {
	versions, serving, leftover := map[string]int{}, map[tiering.Family]bool{}, map[tiering.Family]bool{}
	for _, site := range view.SitesOf("") {
		current := site.Current()
		serving[tiering.FamilyOf(current)], versions[current.Namespace] = true, max(versions[current.Namespace], current.Version)
	}
	for _, index := range h.Indices {
		leftover[index.Family()] = !serving[index.Family()]
	}
	for namespace, floor := range floors {
		family := tiering.Family{Version: max(versions[namespace], floor), Namespace: namespace}
		for leftover[family] {
			family.Version++
		}
		versions[namespace] = family.Version
	}
	return versions
}

// check fails unless the cluster has the shards, and each tier the disk, for a second copy of the sites.
func (h headroom) check(moves []move) error {
	type route struct{ from, to tiering.Family }
	shares := map[route]float64{}
	for _, move := range moves {
		from := tiering.FamilyOf(move.site.Current())
		shares[route{from, move.to}] += h.shares[from][move.site.Domain]
	}
	exists := map[layout.Index]bool{}
	for _, index := range h.Indices {
		exists[index.Index] = true
	}
	shards, needed, spare := 0, map[tiering.Tier]float64{}, map[tiering.Tier]int64{}
	for route, share := range shares {
		for _, index := range slices.DeleteFunc(slices.Clone(h.Indices), func(index tiering.Index) bool { return index.Family() != route.from }) {
			if twin := (layout.Index{Version: route.to.Version, Namespace: route.to.Namespace, Period: index.Period}); !exists[twin] {
				exists[twin], shards = true, shards+len(index.Copies)
			}
			for _, shard := range index.Copies {
				if at := h.Nodes.Find(shard.NodeID); at >= 0 {
					needed[h.Nodes[at].Tier()] += unmergedFactor * share * float64(shard.Bytes)
				}
			}
		}
	}
	if free := h.MaxShards - h.Shards(); shards > 0 && shards > free {
		return model.Errorf(model.Conflict, "this needs %d more shards, and the cluster has room for %d: run `byline rebuild --drop` and `byline tier`, add a node, or raise cluster.max_shards_per_node", shards, max(free, 0))
	}
	for _, node := range h.Nodes {
		spare[node.Tier()] += max(node.Spare, 0)
	}
	for _, tier := range tiering.Tiers {
		if needed[tier] > float64(spare[tier]) {
			return model.Errorf(model.Conflict, "this needs about %s on the %s nodes, which have %s before their high disk watermark: run `byline rebuild --drop` and `byline tier`, or add disk",
				units.HumanSize(needed[tier]), tier, units.HumanSize(float64(spare[tier])))
		}
	}
	return nil
}
