package tiering

import (
	"slices"
	"strings"

	"byline/internal/engine"
)

// Node is a node that can hold shards.
type Node struct {
	ID    string
	Label Tier // its attribute "tier", if that names one
	Roles []string
	// Free is its free disk. Room is how much of that lies before the watermark at which the engine
	// stops sending it shards, and Spare before the one at which the engine takes them away.
	Free, Room, Spare int64
}

// Tier goes by the node's attribute, or else by its Elasticsearch roles. A plain node is hot.
func (n Node) Tier() Tier {
	if n.Label != "" {
		return n.Label
	}
	for _, tier := range []Tier{Hot, Warm, Cold} {
		if n.plays(roleOf(tier)) {
			return tier
		}
	}
	return Hot
}

const contentRole = "data_content"

// dataRoles are Elasticsearch's data tiers that take ordinary indices.
var dataRoles = []string{roleOf(Hot), contentRole, roleOf(Warm), roleOf(Cold)}

func roleOf(tier Tier) string { return "data_" + string(tier) }

func (n Node) plays(role string) bool {
	return slices.Contains(n.Roles, "data") || slices.Contains(n.Roles, role)
}

// Placement is the settings that decide which nodes hold an index. The lists are separated by commas.
type Placement struct {
	Include, Exclude, Require string // values of the attribute
	Preference                string // roles, of which the engine takes the first that any node has
	Replicas                  int
}

const (
	includeSetting    = "index.routing.allocation.include.tier"
	excludeSetting    = "index.routing.allocation.exclude.tier"
	requireSetting    = "index.routing.allocation.require.tier"
	preferenceSetting = "index.routing.allocation.include._tier_preference"
	replicasSetting   = "index.number_of_replicas"
)

// settings clears the filters that are not used, such as one that was set by hand.
func (p Placement) settings() engine.Object {
	settings := engine.Object{includeSetting: p.Include, excludeSetting: p.Exclude, requireSetting: p.Require, replicasSetting: p.Replicas}
	if p.Preference != "" { // OpenSearch would take it for an attribute
		settings[preferenceSetting] = p.Preference
	}
	return settings
}

// satisfies lets an engine keep its own preference, where the wanted placement has none.
func (p Placement) satisfies(wanted Placement) bool {
	if wanted.Preference == "" {
		p.Preference = ""
	}
	return p == wanted
}

// Nodes are a cluster's data nodes.
type Nodes []Node

func (nodes Nodes) where(keep func(Node) bool) Nodes {
	return slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool { return !keep(node) })
}

// Find returns the position of a node, or -1.
func (nodes Nodes) Find(id string) int {
	return slices.IndexFunc(nodes, func(node Node) bool { return node.ID == id })
}

// Admitted returns the nodes on which the engine may put an index that Place placed.
func (nodes Nodes) Admitted(p Placement) Nodes {
	role, _, _ := strings.Cut(p.Preference, ",")
	return nodes.where(func(node Node) bool {
		listed := func(list string) bool {
			return node.Label != "" && slices.Contains(strings.Split(list, ","), string(node.Label))
		}
		return (p.Include == "" || listed(p.Include)) && !listed(p.Exclude) && (role == "" || node.plays(role))
	})
}

// nearest orders the tiers that stand in for one with too few nodes.
var nearest = map[Tier][]Tier{
	Raw:  {Raw, Hot, Warm, Cold},
	Hot:  {Hot, Warm, Raw, Cold},
	Warm: {Warm, Hot, Cold, Raw},
	Cold: {Cold, Warm, Hot, Raw},
}

// Place puts an index on a tier, or on the nearest one that has a node. A number of replicas that
// the tier cannot hold borrows the next tiers' nodes. Every copy that it asks for has a node to go to.
func (nodes Nodes) Place(wanted Tier, replicas int) Placement {
	var (
		best  Placement
		tiers []Tier
		hosts int
	)
	for _, tier := range nearest[wanted] {
		if hosts > max(replicas, 0) || !slices.ContainsFunc(nodes, func(node Node) bool { return node.Tier() == tier }) {
			continue
		}
		tiers = append(tiers, tier)
		if wider := nodes.restrictTo(tiers); len(nodes.Admitted(wider)) > hosts {
			best, hosts = wider, len(nodes.Admitted(wider))
		}
	}
	if replicas == AutoReplicas {
		replicas = 1
	}
	best.Replicas = max(0, min(replicas, hosts-1))
	return best
}

func (nodes Nodes) restrictTo(tiers []Tier) (p Placement) {
	isChosen := func(node Node) bool { return slices.Contains(tiers, node.Tier()) }
	chosen := nodes.where(isChosen)
	if slices.ContainsFunc(chosen, func(node Node) bool { return node.Label == "" }) { // no filter can name those
		p.Exclude = nodes.where(func(node Node) bool { return !isChosen(node) }).labels()
	} else {
		p.Include = chosen.labels()
	}
	hasDataTiers := slices.ContainsFunc(nodes, func(node Node) bool {
		return slices.ContainsFunc(node.Roles, func(role string) bool { return slices.Contains(dataRoles, role) })
	})
	if !hasDataTiers {
		return p
	}
	// Elasticsearch applies its preference on top of the attribute, so it must name a role of these nodes.
	role, players := "", 0
	for _, candidate := range append([]string{roleOf(tiers[0])}, dataRoles...) {
		n := len(chosen.where(func(node Node) bool { return node.plays(candidate) }))
		if n > players && slices.Contains(dataRoles, candidate) {
			role, players = candidate, n
		}
	}
	p.Preference = role + map[string]string{roleOf(Cold): ",data_warm,data_hot", roleOf(Warm): ",data_hot"}[role]
	return p
}

func (nodes Nodes) labels() string {
	var labels []string
	for _, tier := range Tiers {
		if slices.ContainsFunc(nodes, func(node Node) bool { return node.Label == tier }) {
			labels = append(labels, string(tier))
		}
	}
	return strings.Join(labels, ",")
}
