package tiering

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

const gigabyte = 1 << 30

var (
	noon   = time.Date(2027, 6, 15, 12, 30, 0, 0, time.UTC)
	shared = Family{1, model.SharedNamespace}
)

// nodesOf reads "hot cold" as labelled nodes, "-" as a plain one, and "data_hot+data_content" as roles.
func nodesOf(spec string) (nodes Nodes) {
	for i, word := range strings.Fields(spec) {
		node := Node{ID: fmt.Sprint(word, i), Room: gigabyte, Spare: gigabyte}
		for part := range strings.SplitSeq(word, "+") {
			if strings.HasPrefix(part, "data") {
				node.Roles = append(node.Roles, part)
			} else if part != "-" {
				node.Label = Tier(part)
			}
		}
		if node.Roles == nil {
			node.Roles = []string{"data"}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestPlace(t *testing.T) {
	const everyRole = "data+data_content+data_hot+data_warm+data_cold"
	for _, c := range []struct {
		nodes    string
		tier     Tier
		replicas int
		want     Placement
	}{
		{"-", Cold, AutoReplicas, Placement{}},
		{"-", Raw, 2, Placement{}},
		{"- - -", Warm, AutoReplicas, Placement{Replicas: 1}},
		{"raw hot warm cold", Raw, AutoReplicas, Placement{Include: "raw"}},
		{"hot warm cold", Raw, AutoReplicas, Placement{Include: "hot"}},
		{"hot hot warm", Cold, AutoReplicas, Placement{Include: "warm"}},
		{"hot hot warm", Hot, AutoReplicas, Placement{Include: "hot", Replicas: 1}},
		{"hot hot warm", Hot, 0, Placement{Include: "hot"}},
		{"raw hot warm cold", Cold, 1, Placement{Include: "warm,cold", Replicas: 1}},
		{"hot warm", Hot, 5, Placement{Include: "hot,warm", Replicas: 1}},
		{"- - cold", Hot, AutoReplicas, Placement{Exclude: "cold", Replicas: 1}},
		{"- - cold", Cold, AutoReplicas, Placement{Include: "cold"}},
		{"data_hot+data_content data_warm data_cold", Raw, AutoReplicas, Placement{Preference: "data_hot"}},
		{"data_hot+data_content data_warm data_cold", Cold, 1, Placement{Preference: "data_cold,data_warm,data_hot"}},
		{"data_hot+data_content data_warm data_warm", Cold, AutoReplicas, Placement{Preference: "data_warm,data_hot", Replicas: 1}},
		{"data_content", Warm, AutoReplicas, Placement{Preference: "data_content"}},
		{"hot+data_hot cold+data_warm", Cold, AutoReplicas, Placement{Include: "cold", Preference: "data_warm,data_hot"}},
		{"hot+" + everyRole + " warm+" + everyRole, Warm, AutoReplicas, Placement{Include: "warm", Preference: "data_warm,data_hot"}},
	} {
		if got := nodesOf(c.nodes).Place(c.tier, c.replicas); got != c.want {
			t.Errorf("%s with %d replicas on %q: got %+v, want %+v", c.tier, c.replicas, c.nodes, got, c.want)
		}
	}
}

func TestEveryCopyHasANode(t *testing.T) {
	dice := rand.New(rand.NewPCG(4, 4))
	pick := func(words ...string) string { return words[dice.IntN(len(words))] }
	for range 5000 {
		var spec string
		for range 1 + dice.IntN(5) {
			spec += pick("-", "raw", "hot", "warm", "cold") + "+" + pick("data", "data_hot", "data_warm", "data_cold", "data_content", "data_warm+data_cold") + " "
		}
		nodes, tier := nodesOf(spec), Tiers[dice.IntN(len(Tiers))]
		if placement := nodes.Place(tier, dice.IntN(4)-1); len(nodes.Admitted(placement)) <= placement.Replicas {
			t.Fatalf("%s on %q: %+v strands a copy", tier, spec, placement)
		}
	}
}

func TestReserve(t *testing.T) {
	for _, c := range []struct {
		watermark, headroom string
		want                int64
	}{{"75%", "", 250 * gigabyte}, {"0.5", "-1", 500 * gigabyte}, {"2gb", "", 2 * gigabyte}, {"75%", "200GB", 200 * gigabyte}, {"", "", 0}} {
		settings := map[string]string{
			"cluster.routing.allocation.disk.watermark.low":              c.watermark,
			"cluster.routing.allocation.disk.watermark.low.max_headroom": c.headroom,
		}
		if got := reserve(func(name string) string { return settings[name] }, "low", 1000*gigabyte); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func tenantIn(family Family, id, zone string, now time.Time) Tenant {
	generation := model.Generation{ID: id, Version: family.Version, Namespace: family.Namespace, Timezone: zone}
	calendar, _ := model.NewCalendar(zone)
	return Tenant{
		Site: model.Site{Domain: id + ".example", Serving: id}, Generation: generation, Policy: DefaultPolicy,
		Progress: ledger.NewProgress(generation, ledger.EdgesAt(now, calendar, DefaultPolicy.Keep)),
	}
}

// indexOn returns an empty, merged index of a megabyte, at rest on a node.
func indexOn(node Node, family Family, period layout.Period) Index {
	id := layout.Index{Version: family.Version, Namespace: family.Namespace, Period: period}
	return Index{
		Index: id, Name: id.Name(""), Shards: 1, Placement: Placement{Include: string(node.Label)}, Exposure: Exposure{Live: true},
		Copies: []Copy{{Role: "p", State: "STARTED", NodeID: node.ID, Bytes: 1 << 20}},
	}
}

func TestPlan(t *testing.T) {
	type scene struct {
		*State
		*Options
		index  *Index
		tenant *Tenant
	}
	unassigned := func(cause string) []Copy { return []Copy{{Role: "p", State: "UNASSIGNED", Cause: cause}} }
	staleOn := func(s scene, date string) {
		day, _ := time.Parse(time.DateOnly, date)
		s.tenant.Progress.Dirty[model.Date(day)] = ledger.Dirt{Stale: 1}
	}
	for _, c := range []struct {
		name   string
		period layout.Period // on the hot node
		change func(scene)
		want   string // each action, with its tier, and ! if it cannot be done
	}{
		{"a young index stays", "5min-2027.06.08", nil, ""},
		{"a week later it is warm", "5min-2027.06.07", nil, "move warm"},
		{"raw has its own nodes", "raw-2027.06.13t12", nil, "move raw"},
		{"this month is hot", "1day-2027.06", nil, ""},
		{"last month is warm", "1day-2027.05", nil, "move warm"},
		{"an old month is cold, for ever", "1day-2001.02", nil, "move cold"},
		{"the list of pages is hot", "pages", nil, ""},
		{"one machine keeps everything", "1day-2001.02", func(s scene) { s.Nodes = s.Nodes[1:2] }, ""},
		{"a filter set by hand is undone", "pages", func(s scene) { s.index.Placement.Require = "cold" }, "move hot"},
		{"a move that did not arrive is awaited", "1day-2027.05", func(s scene) { s.index.Placement.Include = "warm" }, "move warm"},
		{"a full tier takes nothing", "1day-2027.05", func(s scene) { s.Nodes[2].Room = 1000 }, "move warm!"},
		{"a restart moves nothing", "1day-2027.05", func(s scene) { s.Delayed = 1 }, "keep"},
		{"unless an index never had a node", "1day-2027.05", func(s scene) { s.Delayed, s.index.Copies = 1, unassigned("INDEX_CREATED") }, "move warm"},
		{"a lost shard is reported", "1day-2027.05", func(s scene) { s.index.Copies = unassigned("NODE_LEFT") }, "keep!"},
		{"and dropped on request", "1day-2027.05", func(s scene) { s.index.Copies, s.DropLost = unassigned("NODE_LEFT"), true }, "drop"},
		{"a customer does not place shared indices", "1day-2027.06", func(s scene) { s.tenant.Policy.Replicas = 1 }, ""},
		{"but it places its own", "1day-2027.05", func(s scene) {
			s.tenant.Policy.Daily.Cold, s.index.Namespace = 0, "acme"
			s.Tenants[Family{1, "acme"}] = s.Tenants[shared]
		}, "move cold"},

		{"raw expires", "raw-2027.06.13t11", nil, "drop"},
		{"5min expires", "5min-2027.05.10", nil, "drop"},
		{"not while a site reads it", "raw-2027.06.13t11", func(s scene) { s.tenant.Progress.Indices[s.index.Period] = "token" }, "move raw"},
		{"which is said once it is overdue", "5min-2027.05.01", func(s scene) { s.tenant.Progress.Indices[s.index.Period] = "token" }, "keep, move warm"},
		{"not while a build may write to it", "raw-2027.06.13t11", func(s scene) {
			s.tenant.Progress.Sealing.RawFrom -= model.HourMillis
			s.tenant.Progress.Building = map[model.Day]ledger.Dirt{1: {}}
		}, "move raw"},
		{"not before the longest retention", "raw-2027.06.13t11", func(s scene) {
			other := tenantIn(shared, "b", "UTC", noon)
			other.Policy.Keep.Raw = 72 * time.Hour
			s.Tenants[shared] = append(s.Tenants[shared], other)
		}, "move raw"},
		{"a version that nobody uses goes", "1day-2027.06", func(s scene) { s.index.Version = 7 }, "drop"},
		{"unless it is another installation's", "1day-2027.06", func(s scene) { s.index.Version, s.index.Creator = 7, "theirs" }, "keep"},

		{"a standby leaves the alias", "pages", func(s scene) { s.tenant.Site.Serving = "other" }, "alias"},
		{"a serving index joins it", "pages", func(s scene) { s.index.Exposure.Live = false }, "alias"},

		{"a settled index is merged", "5min-2027.06.14", func(s scene) { s.index.Segments.Most = 3 }, "merge"},
		{"also if it has one flushed segment", "5min-2027.06.14", func(s scene) { s.index.Segments = Segments{Most: 1, Unmerged: true} }, "merge"},
		{"but only once", "5min-2027.06.14", func(s scene) { s.index.Segments.Most = 1 }, ""},
		{"and again after an erasure", "5min-2027.06.14", func(s scene) { s.index.Segments = Segments{Most: 1, Deleted: 1} }, "merge"},
		{"which this month does not wait with", "1day-2027.06", func(s scene) { s.index.Segments = Segments{Most: 9, Deleted: 1} }, "merge"},
		{"today's is not merged", "5min-2027.06.15", func(s scene) { s.index.Segments = Segments{Most: 9, Deleted: 1} }, ""},
		{"nor one that is being rewritten", "5min-2027.06.14", func(s scene) { s.index.Segments.Most = 3; staleOn(s, "2027-06-14") }, ""},
		{"nor on a full disk", "5min-2027.06.14", func(s scene) { s.index.Segments.Most, s.Nodes[1].Spare = 3, 1<<20 }, "merge!"},

		{"the next index is made ahead", "5min-2027.06.15", func(s scene) { s.index.Copies[0].Docs = 1 }, "create"},
		{"not after a long silence", "5min-2027.06.12", func(s scene) { s.index.Copies[0].Docs = 1 }, ""},
	} {
		state, options := State{Now: noon}, Options{}
		state.Nodes = nodesOf("raw hot warm cold")
		state.Indices = []Index{indexOn(state.Nodes[1], shared, c.period)}
		state.Tenancy = Tenancy{Policy: DefaultPolicy, Tenants: map[Family][]Tenant{shared: {tenantIn(shared, "a", "UTC", noon)}}}
		if c.change != nil {
			c.change(scene{&state, &options, &state.Indices[0], &state.Tenants[shared][0]})
		}
		var got []string
		for _, step := range Plan(state, options) {
			text := strings.TrimSpace(string(step.Action) + " " + step.placement.Include)
			if step.Error != "" {
				text += "!"
			}
			got = append(got, text)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestMovesShareTheFreeDisk(t *testing.T) {
	state := State{Now: noon, Policy: DefaultPolicy, Tenants: map[Family][]Tenant{shared: {tenantIn(shared, "a", "UTC", noon)}}}
	state.Nodes = nodesOf("hot cold")
	state.Nodes[1].Room = 5 << 19
	for _, period := range []layout.Period{"1day-2020.01", "1day-2020.02", "1day-2020.03"} {
		state.Indices = append(state.Indices, indexOn(state.Nodes[0], shared, period))
	}
	steps := Plan(state, Options{})
	if len(steps) != 3 || steps[0].Error+steps[1].Error != "" || steps[2].Error == "" {
		t.Errorf("two of three megabytes fit in 2.5, but the plan is %+v", steps)
	}
}

// The sites' own ledgers decide when an index may go, and the cron job runs only once a week.
func TestAThousandSitesForThreeYearsFitOneNode(t *testing.T) {
	const engineLimit = 1000
	zones := []string{"UTC", "Pacific/Kiritimati", "Etc/GMT+12", "Asia/Kathmandu", "America/New_York"}
	state := State{Now: noon, Policy: DefaultPolicy, Tenants: map[Family][]Tenant{}}
	state.Nodes = nodesOf("-")
	for i := range 1000 {
		tenant := tenantIn(shared, fmt.Sprint(i), zones[i%len(zones)], noon)
		if i >= len(zones) { // sites of one zone have the same edges
			tenant.Progress = state.Tenants[shared][i%len(zones)].Progress
		}
		state.Tenants[shared] = append(state.Tenants[shared], tenant)
	}
	indices := map[layout.Period]Index{}
	create := func(period layout.Period, docs int64) {
		index := indexOn(state.Nodes[0], shared, period)
		index.Copies[0].Docs = docs
		indices[period] = index
	}
	most := 0
	for end := noon.AddDate(3, 0, 0); state.Now.Before(end); {
		var written []layout.Period
		for range 7 * 24 {
			state.Now = state.Now.Add(time.Hour)
			for _, grain := range []layout.Grain{layout.Raw, layout.Slot, layout.Day, layout.Pages} {
				period := layout.PeriodOf(grain, state.Now.UnixMilli(), model.Date(state.Now))
				if indices[period].empty() {
					create(period, 1)
					written = append(written, period)
				}
			}
		}
		for _, tenant := range state.Tenants[shared][:len(zones)] {
			for _, period := range written {
				tenant.Progress.Indices[period] = "token"
			}
			tenant.Progress.Sealing = ledger.EdgesAt(state.Now, tenant.Progress.Calendar(), DefaultPolicy.Keep)
			tenant.Progress.Publish(1)
		}
		most = max(most, len(indices))
		state.Indices = state.Indices[:0]
		for _, index := range indices {
			state.Indices = append(state.Indices, index)
		}
		for _, step := range Plan(state, Options{NoMerge: true}) {
			switch step.Action {
			case Drop:
				delete(indices, step.subject.Period)
			case Create:
				create(step.subject.Period, 0)
			}
		}
	}
	months := slices.DeleteFunc(state.Indices, func(index Index) bool { return index.Period.Grain() != layout.Day })
	t.Logf("%d shards after a run, and at most %d before one", len(indices), most)
	// A rebuild keeps the old version, and the next one builds a third.
	if len(months) < 36 || len(indices) > 130 || 3*most > engineLimit {
		t.Errorf("%d to %d shards, with %d months", len(indices), most, len(months))
	}
}
