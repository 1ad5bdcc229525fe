// Package searchnode installs and configures search nodes on loopback, for the local engine and the development cluster.
package searchnode

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"time"

	"byline/internal/localengine/daemon"

	"github.com/zeebo/xxh3"
)

// probeTimeout bounds one question to a node that is starting on a busy machine.
const probeTimeout = 10 * time.Second

// Node is what differs between one search node and the next.
type Node struct {
	Dir      string // absolute; holds config, data, logs and tmp
	Cluster  string
	Port     int
	HeapMB   int
	Settings map[string]any // beyond SafeSettings
	JVMFlags []string
}

// SafeSettings replace the defaults that lose data or give a wrong number, on every engine.
func SafeSettings() map[string]any {
	return map[string]any{
		// A late write must not bring a deleted index back.
		"action.auto_create_index":             false,
		"action.destructive_requires_name":     true,
		"search.default_allow_partial_results": false,
		// The default percentages stop indexing on a large disk that still has many gigabytes free.
		"cluster.routing.allocation.disk.watermark.low":         "2gb",
		"cluster.routing.allocation.disk.watermark.high":        "1gb",
		"cluster.routing.allocation.disk.watermark.flood_stage": "512mb",
	}
}

// ClusterName is particular to a folder, so that a probe can tell our node from another on the same port.
func ClusterName(dir string) string { return fmt.Sprintf("byline-%016x", xxh3.HashString(dir)) }

// URL is where the node answers.
func (n Node) URL() string { return "http://" + daemon.Loopback(n.Port) }

// Config is the node's settings file, with an engine's own settings added. JSON is YAML, and quotes any path.
func (n Node) Config(engineSettings map[string]any) (string, error) {
	settings := SafeSettings()
	maps.Copy(settings, map[string]any{
		"cluster.name": n.Cluster,
		"node.name":    filepath.Base(n.Dir),
		"network.host": "127.0.0.1",
		"http.port":    n.Port,
		"path.data":    []string{filepath.Join(n.Dir, "data")}, // A lone string would be split at commas.
		"path.logs":    filepath.Join(n.Dir, "logs"),
	})
	maps.Copy(settings, engineSettings)
	maps.Copy(settings, n.Settings)
	text, err := json.MarshalIndent(settings, "", "  ")
	return string(text), err
}

// Answers succeeds if the node takes requests, whether or not it has found the rest of its cluster.
func (n Node) Answers(ctx context.Context) error {
	var info struct {
		Cluster string `json:"cluster_name"`
	}
	// Not "/", which on Elasticsearch 8 belongs to a module that can be absent.
	if err := n.get(ctx, "/_nodes/_local/process", &info); err != nil {
		return err
	}
	if info.Cluster != n.Cluster {
		return fmt.Errorf("another server holds port %d", n.Port)
	}
	return nil
}

// Recovered succeeds if the node's cluster has that many members, and has opened every shard that it can.
// It does not wait for a colour: a lost shard is for the caller to rebuild.
func (n Node) Recovered(ctx context.Context, members int) error {
	if err := n.Answers(ctx); err != nil {
		return err
	}
	var state struct {
		Blocks struct{ Global map[string]any }
	}
	if err := n.get(ctx, "/_cluster/state/blocks", &state); err != nil {
		return err
	}
	if _, unread := state.Blocks.Global["1"]; unread { // The engine's id for "state not recovered".
		return fmt.Errorf("%s has not read its cluster state", n.URL())
	}
	var health struct {
		Members  int `json:"number_of_nodes"`
		Opening  int `json:"initializing_shards"`
		Fetching int `json:"number_of_in_flight_fetch"`
		Tasks    int `json:"number_of_pending_tasks"`
	}
	if err := n.get(ctx, "/_cluster/health", &health); err != nil {
		return err
	}
	if health.Members < members || health.Opening+health.Fetching+health.Tasks > 0 {
		return fmt.Errorf("%s is still recovering: %+v", n.URL(), health)
	}
	return nil
}

func (n Node) get(ctx context.Context, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
