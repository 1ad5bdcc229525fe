package tiering

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

// Action is a kind of step.
type Action string

// The actions.
const (
	Drop   Action = "drop"
	Alias  Action = "alias"
	Create Action = "create"
	Move   Action = "move"
	Merge  Action = "merge"
	// Keep does nothing, and says why.
	Keep Action = "keep"
)

// order frees disk first, and leaves the slowest work for last.
var order = []Action{Keep, Drop, Alias, Create, Move, Merge}

// Workers let go of an expired index when the last of its sites' local days ends.
const releaseLag = 26 * time.Hour

// Step is one thing to do to one index.
type Step struct {
	Action Action `json:"action"`
	Index  string `json:"index"`
	Reason string `json:"reason"`
	Bytes  int64  `json:"bytes"`
	// Error says why the step cannot be done, or failed.
	Error string `json:"error,omitempty"`

	subject   Index
	unused    bool      // Drop
	exposure  Exposure  // Alias
	placement Placement // Move
}

// Options vary a run.
type Options struct {
	DryRun  bool `json:"dry_run,omitempty"`
	NoMerge bool `json:"no_merge,omitempty"`
	// DropLost gives up on the indices that lack a shard, so that workers build them again.
	DropLost bool `json:"drop_lost,omitempty"`
}

// State is all that a plan depends on. The cluster must have been read before the tenancy,
// or a new generation's first index would look unused.
type State struct {
	Now    time.Time
	Prefix string
	Cluster
	Tenancy
}

type planner struct {
	State
	Options
	steps []Step
	// By family, so that a plan's time does not grow with its indices times its sites.
	longest   map[Family]Policy
	exposures map[Family]Exposure
}

// Plan returns the steps that bring the indices in line with the policy.
func Plan(state State, options Options) []Step {
	p := &planner{State: state, Options: options, longest: map[Family]Policy{}, exposures: map[Family]Exposure{}}
	for family, tenants := range p.Tenants {
		var keep ledger.Retention
		for _, tenant := range tenants {
			keep.Raw, keep.Slots = max(keep.Raw, tenant.Policy.Keep.Raw), max(keep.Slots, tenant.Policy.Keep.Slots)
		}
		p.longest[family], p.exposures[family] = Policy{Keep: keep}, exposureOf(tenants)
	}
	p.Nodes = slices.Clone(p.Nodes) // moves use up their room
	var kept []Index
	for _, index := range p.Indices {
		if !p.drop(index) {
			kept = append(kept, index)
			p.expose(index)
			if p.place(index) {
				p.merge(index)
			}
		}
	}
	p.createAhead(kept)
	slices.SortStableFunc(p.steps, func(a, b Step) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return p.steps
}

// add returns the step, until the next is added.
func (p *planner) add(action Action, index Index, format string, args ...any) *Step {
	p.steps = append(p.steps, Step{Action: action, Index: index.Name, Reason: fmt.Sprintf(format, args...), Bytes: index.Bytes(), subject: index})
	return &p.steps[len(p.steps)-1]
}

// drop returns false if the index is to be looked after.
func (p *planner) drop(index Index) bool {
	tenants := p.Tenants[index.Family()]
	age, retention := ageOf(index.Period, p.Now), p.longest[index.Family()].retentionOf(index.Period.Grain())
	absent, stranded := index.absentPrimary()
	user := -1
	if age >= retention {
		user = slices.IndexFunc(tenants, func(tenant Tenant) bool { return tenant.needs(index.Period) })
	}
	switch {
	case absent && !stranded && p.DropLost && tenants != nil:
		p.add(Drop, index, "a shard is lost, and will be rebuilt from the archive")
	case tenants != nil && age < retention:
		return false
	case user >= 0:
		if age-retention > releaseLag {
			p.add(Keep, index, "it has expired, but the coarser grain does not cover %s yet", tenants[user].Site.Domain)
		}
		return false
	case index.Creator != p.Installation:
		p.add(Keep, index, "another installation created it: delete it by hand, or give each a --prefix")
	case tenants == nil:
		p.add(Drop, index, "no site uses %s any more", index.Family()).unused = true
	default:
		p.add(Drop, index, "past its retention of %s", spellAge(retention))
	}
	return true
}

func (p *planner) expose(index Index) {
	wanted := p.exposures[index.Family()]
	if wanted.equal(index.Exposure) {
		return
	}
	reason := "no site is served from it, so it leaves %s"
	if wanted.Live {
		reason = "%s is to show the generations that it serves"
	}
	p.add(Alias, index, reason, index.StableAlias(p.Prefix)).exposure = wanted
}

// place returns true if every copy will be at rest.
func (p *planner) place(index Index) bool {
	absent, stranded := index.absentPrimary()
	if absent && !stranded {
		p.add(Keep, index, "a shard has no copy").Error = "bring its node back, or run `byline tier --drop-lost` to rebuild it from the archive"
		return false
	}
	policy := p.policyOf(index.Family())
	tier := policy.TierOf(index.Period, p.Now)
	wanted := p.Nodes.Place(tier, policy.Replicas)
	hosts := p.Nodes.Admitted(wanted)
	lacking := index.Shards*(wanted.Replicas+1) - startedOn(index.Copies, hosts)
	switch {
	case lacking <= 0 && index.Placement.satisfies(wanted):
		return true
	case p.Delayed > 0 && !stranded:
		p.add(Keep, index, "a node has just left the cluster, so nothing moves until it is back or given up")
		return false
	}
	var tiers []string
	for _, host := range hosts {
		tiers = append(tiers, string(host.Tier()))
	}
	slices.Sort(tiers)
	step := p.add(Move, index, "%s, so %s: to the %s nodes, with replicas=%d",
		describeAge(index.Period, p.Now), tier, strings.Join(slices.Compact(tiers), " and "), wanted.Replicas)
	step.placement = wanted
	if !p.takeRoom(hosts, lacking, index.shardBytes()) {
		step.Error = "those nodes have no room for it before their low disk watermark: add disk, or change the policy"
	}
	return step.Error == ""
}

func describeAge(period layout.Period, now time.Time) string {
	switch age := ageOf(period, now); {
	case period.Grain() == layout.Raw:
		return "one document an event"
	case age < 0:
		return "current"
	case age > 2*day:
		return spellAge(age.Truncate(day)) + " old"
	default:
		return spellAge(age) + " old"
	}
}

// takeRoom sets disk aside for some copies, all or none.
func (p *planner) takeRoom(hosts Nodes, copies int, bytes int64) bool {
	for range copies {
		slices.SortStableFunc(hosts, func(a, b Node) int { return cmp.Compare(b.Room, a.Room) })
		if len(hosts) == 0 || hosts[0].Room < bytes {
			return false
		}
		hosts[0].Room -= bytes
	}
	for _, host := range hosts {
		p.Nodes[p.Nodes.Find(host.ID)] = host
	}
	return true
}

func (p *planner) merge(index Index) {
	grain, segments := index.Period.Grain(), index.Segments
	over := ageOf(index.Period, p.Now) >= 0
	var reason string
	switch {
	case segments.Deleted > 0 && (over || grain == layout.Day || grain == layout.Pages):
		reason = fmt.Sprintf("%d replaced or erased documents are still on disk", segments.Deleted)
	case over && grain != layout.Raw && (segments.Most > 1 || segments.Unmerged):
		reason = fmt.Sprintf("settled, with segments=%d", segments.Most)
	}
	rewrites := func(tenant Tenant) bool { return tenant.rewrites(index.Period) }
	if reason == "" || p.NoMerge || p.Delayed > 0 || slices.ContainsFunc(p.Tenants[index.Family()], rewrites) {
		return
	}
	step := p.add(Merge, index, "%s", reason)
	// The old segments stay until the new one is written, and then copied into a compound file.
	needed := 2 * index.shardBytes()
	for _, shard := range index.Copies {
		if at := p.Nodes.Find(shard.NodeID); at >= 0 && p.Nodes[at].Spare < needed {
			step.Error = "its node lacks " + units.HumanSize(float64(needed)) + " of spare disk for the merge"
		}
	}
}

// createAhead prepares the next period of each grain that is being written, so that no event waits for an index.
func (p *planner) createAhead(indices []Index) {
	exists := map[layout.Index]bool{}
	for _, index := range indices {
		exists[index.Index] = true
	}
	periodAt := func(grain layout.Grain, t time.Time) layout.Period {
		return layout.PeriodOf(grain, t.UnixMilli(), model.Date(t.UTC()))
	}
	for _, index := range indices {
		grain := index.Period.Grain()
		if grain == layout.Pages || index.empty() {
			continue
		}
		present := periodAt(grain, p.Now)
		start, end := present.Span()
		next := layout.Index{Version: index.Version, Namespace: index.Namespace, Period: periodAt(grain, end)}
		if recent := index.Period == present || index.Period == periodAt(grain, start.Add(-time.Second)); recent && !exists[next] {
			exists[next] = true
			p.add(Create, Index{Index: next, Name: next.Name(p.Prefix)}, "its period is the next")
		}
	}
}
