package status

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"byline/internal/catalog"
	"byline/internal/engine"
	"byline/internal/eventlog"
	"byline/internal/eventlog/kafkalog"
	"byline/internal/ledger"
	"byline/internal/metrics"
	"byline/internal/model"
	"byline/internal/store"
	"byline/migrations/rebuild"
	"byline/tiering"
)

const (
	// The rest of the status is most wanted when the engine hangs.
	engineTimeout = 6 * time.Second
	// Counting documents by site reads them all, and a monitor asks several times a minute.
	keepShares = 10 * time.Minute
	// Up to this size, the count is quick enough to make afresh.
	smallFamilyBytes = 100 << 20

	// Indices of its own cost a customer about 125 shards, which pays once it has this much,
	// and this part of the shared ones.
	isolateFromBytes = 10 << 30
	isolateFromShare = 0.2

	warnAtShardUse = 0.8
)

// Source is where the status comes from.
type Source struct {
	Catalog  *catalog.Catalog
	Store    store.Store
	Log      eventlog.Log
	Indices  *engine.Indices
	Meter    *metrics.Meter
	Rebuilds *rebuild.Manager
}

type reader struct {
	Source
	counts sync.Map // tiering.Family -> count
}

type count struct {
	shares map[string]float64
	taken  time.Time
}

// NewReader returns a Reader that fails only without the store. Any other part that is down is a warning.
func NewReader(source Source) Reader {
	return (&reader{Source: source}).read
}

func (r *reader) read(ctx context.Context) (Status, error) {
	status := Status{
		RejectedEvents: r.Meter.Rejected(), Engine: Engine{Health: "unreachable"},
		Lanes: []Lane{}, Tiers: []Tier{}, Customers: []Customer{}, Sites: []Site{}, Warnings: []string{},
	}
	view, err := r.Catalog.Latest(ctx)
	if err != nil {
		return status, err
	}
	tenancy, err := tiering.ReadTenancy(ctx, view, r.Store)
	if err != nil {
		return status, err
	}
	if status.Rebuilds, err = r.Rebuilds.Reports(ctx); err != nil {
		return status, err
	}
	r.addSites(&status, tenancy)
	for _, lane := range eventlog.Lanes {
		if backlog, err := r.Log.Backlog(ctx, lane, ""); err != nil {
			status.warn("The %s lane of the log cannot be read: %v.", lane, err)
		} else {
			status.Lanes = append(status.Lanes, Lane{lane.String(), backlog.Records, backlog.Age.Seconds()})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	if kafka, clustered := r.Log.(*kafkalog.Log); clustered && len(status.Lanes) > 0 {
		if _, waiting, _, err := kafka.DeadLetters(ctx, math.MaxInt64, 0); err == nil && waiting > 0 {
			status.warn("%d messages of the public topic were refused: see `byline dead-letters list`.", waiting)
		}
	}
	if err := r.addIndices(ctx, &status, view, tenancy); err != nil {
		status.warn("The indices cannot be measured: %v.", err)
	}
	return status, nil
}

func (s *Status) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (r *reader) addSites(status *Status, tenancy tiering.Tenancy) {
	for family, tenants := range tenancy.Tenants {
		for _, tenant := range tenants {
			if tenant.Generation.ID != tenant.Site.Serving {
				continue
			}
			site := Site{Domain: tenant.Site.Domain, Indices: family.String(), DirtyBuckets: staleDays(tenant.Progress), Events: r.Meter.Events(tenant.Site).Tally()}
			for _, other := range tenant.Site.Generations {
				if other.ID != tenant.Site.Serving {
					site.Others = append(site.Others, tiering.FamilyOf(other).String())
				}
			}
			status.Sites = append(status.Sites, site)
			status.DirtyBuckets += site.DirtyBuckets
		}
	}
	slices.SortFunc(status.Sites, func(a, b Site) int { return cmp.Compare(a.Domain, b.Domain) })
}

func staleDays(progress *ledger.Progress) int {
	if progress == nil {
		return 0
	}
	days := map[model.Day]bool{}
	for day, dirt := range progress.Unbuilt() {
		if dirt.Stale != 0 {
			days[day] = true
		}
	}
	return len(days)
}

func (r *reader) addIndices(ctx context.Context, status *Status, view *catalog.View, tenancy tiering.Tenancy) error {
	info, err := r.Indices.Info(ctx)
	if err != nil {
		return err
	}
	cluster, err := tiering.Survey(ctx, r.Indices)
	if err != nil {
		return err
	}
	product := map[bool]string{true: "OpenSearch ", false: "Elasticsearch "}[info.OpenSearch]
	status.Engine = Engine{Name: product + info.Version, Health: cluster.Status, Shards: cluster.Shards(), MaxShards: cluster.MaxShards}
	status.addTiers(cluster)

	var sharedBytes int64
	usage, shares := map[tiering.Family]Usage{}, map[tiering.Family]map[string]float64{}
	for _, index := range cluster.Indices {
		usage[index.Family()] = usage[index.Family()].plus(Usage{1, len(index.Copies), index.Bytes()})
	}
	for family, used := range usage {
		if family.Namespace != model.SharedNamespace {
			continue
		}
		sharedBytes += used.Bytes
		held, _ := r.counts.Load(family)
		latest, _ := held.(count)
		if used.Bytes < smallFamilyBytes || time.Since(latest.taken) > keepShares {
			if latest.shares, err = tiering.Shares(ctx, r.Indices, cluster, family); err != nil {
				return err
			}
			r.counts.Store(family, count{latest.shares, time.Now()})
		}
		shares[family] = latest.shares
	}
	status.addCustomers(view, usageByCustomer(tenancy, usage, shares), sharedBytes)
	return nil
}

func (u Usage) plus(o Usage) Usage {
	return Usage{u.Indices + o.Indices, u.Shards + o.Shards, u.Bytes + o.Bytes}
}

func (s *Status) addTiers(cluster tiering.Cluster) {
	if float64(cluster.Shards()) > warnAtShardUse*float64(cluster.MaxShards) {
		s.warn("The cluster has %d of its %d shards, past which no index can be created.", cluster.Shards(), cluster.MaxShards)
	}
	homeless := 0
	for _, index := range cluster.Indices {
		if slices.ContainsFunc(index.Copies, func(shard tiering.Copy) bool { return shard.NodeID == "" }) {
			homeless++
		}
	}
	if homeless > 0 {
		s.warn("%d indices have a shard without a node: see `byline tier --dry-run`.", homeless)
	}
	for _, name := range tiering.Tiers {
		tier, members := Tier{Name: string(name)}, map[string]bool{}
		for _, node := range cluster.Nodes {
			if node.Tier() != name {
				continue
			}
			if tier.Nodes, tier.FreeBytes, members[node.ID] = tier.Nodes+1, tier.FreeBytes+node.Free, true; node.Room < 0 {
				s.warn("A %s node is past its low disk watermark.", name)
			}
		}
		for _, index := range cluster.Indices {
			var part Usage
			for _, shard := range index.Copies {
				if members[shard.NodeID] {
					part = Usage{1, part.Shards + 1, part.Bytes + shard.Bytes}
				}
			}
			tier.Usage = tier.plus(part)
		}
		if tier.Nodes > 0 {
			s.Tiers = append(s.Tiers, tier)
		}
	}
}

// usageByCustomer divides the bytes of each family that has shares.
func usageByCustomer(tenancy tiering.Tenancy, usage map[tiering.Family]Usage, shares map[tiering.Family]map[string]float64) map[string]Usage {
	byCustomer := map[string]Usage{}
	for family, tenants := range tenancy.Tenants {
		parts, counted := map[string]float64{}, map[string]bool{}
		for _, tenant := range tenants {
			if !counted[tenant.Site.ID] {
				counted[tenant.Site.ID] = true
				parts[tenant.Site.CustomerID] += shares[family][tenant.Site.Domain]
			}
		}
		for id, part := range parts {
			used := usage[family]
			if shares[family] != nil {
				used.Bytes = int64(part * float64(used.Bytes))
			}
			byCustomer[id] = byCustomer[id].plus(used)
		}
	}
	return byCustomer
}

func (s *Status) addCustomers(view *catalog.View, usage map[string]Usage, sharedBytes int64) {
	sites := map[string]int{}
	for _, site := range view.SitesOf("") {
		sites[site.CustomerID]++
	}
	customers := catalog.Customers.List(view)
	sharing := 0
	for _, customer := range customers {
		if customer.Namespace == model.SharedNamespace && sites[customer.ID] > 0 {
			sharing++
		}
	}
	for _, customer := range customers {
		shown := Customer{Name: customer.Name, Sites: sites[customer.ID], Isolated: customer.Namespace != model.SharedNamespace, Usage: usage[customer.ID]}
		shown.ShouldIsolate = !shown.Isolated && sharing > 1 && shown.Bytes >= max(isolateFromBytes, int64(isolateFromShare*float64(sharedBytes)))
		s.Customers = append(s.Customers, shown)
	}
	slices.SortFunc(s.Customers, func(a, b Customer) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name)) })
}
