package tiering

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"byline/internal/engine"
	"byline/internal/layout"
)

// Cluster is what the engine says of itself, and of one installation's indices.
type Cluster struct {
	Health
	MaxShards int
	Nodes     Nodes
	Indices   []Index // by name
}

// Health counts every user's shards.
type Health struct {
	Status       string `json:"status"`
	Active       int    `json:"active_shards"`
	Relocating   int    `json:"relocating_shards"`
	Initializing int    `json:"initializing_shards"`
	Unassigned   int    `json:"unassigned_shards"`
	// Delayed shards wait for a node that has just left.
	Delayed int `json:"delayed_unassigned_shards"`
}

// Shards counts as the engine does for its limit.
func (h Health) Shards() int { return h.Active + h.Initializing + h.Unassigned }

// Index is an index that Byline created.
type Index struct {
	layout.Index
	Name  string
	Token string
	// Creator is the id of the installation that created it.
	Creator   string
	Placement Placement
	Exposure  Exposure
	Shards    int
	Copies    []Copy
	Segments  Segments
}

// Copy is a primary shard or a replica.
type Copy struct {
	Index  string `json:"index"`
	Role   string `json:"prirep"`
	State  string `json:"state"`
	NodeID string `json:"id"`
	Bytes  int64  `json:"store,string"`
	Docs   int64  `json:"docs,string"`
	// Cause says why it has no node.
	Cause string `json:"unassigned.reason"`
}

// Segments sums up an index's files.
type Segments struct {
	Most    int   // in any one copy
	Deleted int64 // documents that were replaced, and are still on disk
	// Unmerged is set if a copy still has the first segment that it wrote.
	Unmerged bool
}

// Bytes includes replicas.
func (x Index) Bytes() (bytes int64) {
	for _, shard := range x.Copies {
		bytes += shard.Bytes
	}
	return bytes
}

// shardBytes is the size of its largest shard.
func (x Index) shardBytes() (bytes int64) {
	for _, shard := range x.Copies {
		bytes = max(bytes, shard.Bytes)
	}
	return bytes
}

func (x Index) empty() bool {
	return !slices.ContainsFunc(x.Copies, func(shard Copy) bool { return shard.Docs > 0 })
}

// absentPrimary reports whether a shard has no copy at all, and whether it never had one.
func (x Index) absentPrimary() (absent, stranded bool) {
	at := slices.IndexFunc(x.Copies, func(shard Copy) bool { return shard.Role == "p" && shard.State == "UNASSIGNED" })
	return at >= 0, at >= 0 && x.Copies[at].Cause == "INDEX_CREATED"
}

// startedOn counts the copies that are at rest on some nodes.
func startedOn(copies []Copy, nodes Nodes) (n int) {
	for _, shard := range copies {
		if shard.State == "STARTED" && nodes.Find(shard.NodeID) >= 0 {
			n++
		}
	}
	return n
}

// Survey reads the cluster's state.
func Survey(ctx context.Context, indices *engine.Indices) (cluster Cluster, err error) {
	if cluster.Health, err = readHealth(ctx, indices); err != nil {
		return cluster, err
	}
	var scopes struct{ Transient, Persistent, Defaults map[string]any }
	if err := indices.Do(ctx, http.MethodGet, "/_cluster/settings?include_defaults=true&flat_settings=true", nil, &scopes); err != nil {
		return cluster, err
	}
	setting := func(name string) string {
		value, _ := cmp.Or(scopes.Transient[name], scopes.Persistent[name], scopes.Defaults[name]).(string)
		return value
	}
	if cluster.Nodes, err = readNodes(ctx, indices, setting); err != nil {
		return cluster, err
	}
	// A managed service may hide the setting.
	perNode, _ := strconv.Atoi(cmp.Or(setting("cluster.max_shards_per_node"), "1000"))
	cluster.MaxShards = perNode * len(cluster.Nodes)
	for {
		// The engine fails a listing if another run deletes an index in the middle of it.
		if cluster.Indices, err = readIndices(ctx, indices); !engine.Refused(err, engine.IndexNotFound) {
			return cluster, err
		}
	}
}

func readHealth(ctx context.Context, indices *engine.Indices) (health Health, err error) {
	err = indices.Do(ctx, http.MethodGet, "/_cluster/health", nil, &health)
	return health, err
}

func readNodes(ctx context.Context, indices *engine.Indices, setting func(name string) string) (nodes Nodes, err error) {
	var reply struct {
		Nodes map[string]struct {
			Roles      []string
			Attributes struct{ Tier Tier }
			FS         struct {
				Total struct {
					Size int64 `json:"total_in_bytes"`
					Free int64 `json:"available_in_bytes"`
				}
			}
		}
	}
	if err := indices.Do(ctx, http.MethodGet, "/_nodes/stats/fs?timeout=20s", nil, &reply); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(reply.Nodes)) {
		listed := reply.Nodes[id]
		disk := listed.FS.Total
		node := Node{
			ID: id, Roles: listed.Roles, Free: disk.Free,
			Room: disk.Free - reserve(setting, "low", disk.Size), Spare: disk.Free - reserve(setting, "high", disk.Size),
		}
		if slices.Contains(Tiers, listed.Attributes.Tier) {
			node.Label = listed.Attributes.Tier
		}
		if slices.ContainsFunc(dataRoles, node.plays) {
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

// reserve returns how much of a disk a watermark keeps free. It is a size, a percentage or a ratio.
func reserve(setting func(string) string, watermark string, diskBytes int64) int64 {
	const disk = "cluster.routing.allocation.disk."
	value := setting(disk + "watermark." + watermark)
	if value == "" || setting(disk+"threshold_enabled") == "false" {
		return 0
	}
	number, percent := strings.CutSuffix(value, "%")
	used, err := strconv.ParseFloat(number, 64)
	if err != nil {
		bytes, _ := units.RAMInBytes(value) // the engine has checked it
		return bytes
	}
	if percent {
		used /= 100
	}
	bytes := int64(float64(diskBytes) * (1 - used))
	if most, err := units.RAMInBytes(setting(disk + "watermark." + watermark + ".max_headroom")); err == nil {
		return min(bytes, most)
	}
	return bytes
}

func readCopies(ctx context.Context, indices *engine.Indices, pattern string) (copies []Copy, err error) {
	err = indices.Do(ctx, http.MethodGet, "/_cat/shards/"+pattern+"?format=json&bytes=b&h=index,prirep,state,id,store,docs,unassigned.reason", nil, &copies)
	return copies, err
}

func readSegments(ctx context.Context, indices *engine.Indices, pattern string) (map[string]Segments, error) {
	var rows []struct {
		Index, Shard, ID, Segment string
		Deleted                   int64 `json:"docs.deleted,string"`
	}
	err := indices.Do(ctx, http.MethodGet, "/_cat/segments/"+pattern+"?format=json&h=index,shard,id,segment,docs.deleted", nil, &rows)
	byIndex, byCopy := map[string]Segments{}, map[[3]string]int{}
	for _, row := range rows {
		shard, sum := [3]string{row.Index, row.Shard, row.ID}, byIndex[row.Index]
		byCopy[shard]++
		byIndex[row.Index] = Segments{max(sum.Most, byCopy[shard]), sum.Deleted + row.Deleted, sum.Unmerged || row.Segment == "_0"}
	}
	return byIndex, err
}

// readIndices leaves out whatever lacks a name or an alias of Byline's making.
func readIndices(ctx context.Context, indices *engine.Indices) (found []Index, err error) {
	pattern := indices.Prefix + "v*"
	var reply map[string]struct {
		Aliases  map[string]stableAlias
		Mappings struct {
			Meta indexMeta `json:"_meta"`
		}
		Settings map[string]any
	}
	if err := indices.Do(ctx, http.MethodGet, "/"+pattern+"?flat_settings=true&filter_path=-*.mappings.properties", nil, &reply); err != nil {
		return nil, err
	}
	copies, err := readCopies(ctx, indices, pattern)
	if err != nil {
		return nil, err
	}
	copiesOf := map[string][]Copy{}
	for _, shard := range copies {
		copiesOf[shard.Index] = append(copiesOf[shard.Index], shard)
	}
	segments, err := readSegments(ctx, indices, pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(reply)) {
		id, ours := layout.ParseIndex(indices.Prefix, name)
		listed := reply[name]
		index := Index{Index: id, Name: name, Creator: listed.Mappings.Meta.Installation, Copies: copiesOf[name], Segments: segments[name]}
		for alias, definition := range listed.Aliases {
			if token, isToken := strings.CutPrefix(alias, name+"_"); isToken {
				index.Token = token
			} else if alias == id.StableAlias(indices.Prefix) {
				index.Exposure = definition.exposure()
			}
		}
		if !ours || index.Token == "" || index.Copies == nil {
			continue
		}
		text := func(setting string) string {
			value, _ := listed.Settings[setting].(string)
			return value
		}
		index.Placement = Placement{Include: text(includeSetting), Exclude: text(excludeSetting), Require: text(requireSetting), Preference: text(preferenceSetting)}
		if _, err := fmt.Sscan(text("index.number_of_shards")+" "+text(replicasSetting), &index.Shards, &index.Placement.Replicas); err != nil {
			return nil, fmt.Errorf("the engine does not say how many shards %s has: %w", name, err)
		}
		found = append(found, index)
	}
	return found, nil
}
