package devcluster

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/searchnode"
)

// searchHeapMB is enough for tests, and lets four nodes share a laptop.
const searchHeapMB = 640

// Engines are the search engines that the cluster can run. The first is the default.
func Engines() []string {
	return []string{"opensearch-" + searchnode.OpenSearchVersion, "opensearch-2.19.1", "elasticsearch-7.17.29", "elasticsearch-8.19.21"}
}

// searchNodes describes one node for each tier, all eligible as master. It takes two ports for each.
func searchNodes(ctx context.Context, log *slog.Logger, dir, engine string, tiers []string, ports []int) ([]Server, error) {
	httpPorts, transportPorts := ports[:len(tiers)], ports[len(tiers):2*len(tiers)]
	var seeds []string
	for _, port := range transportPorts {
		seeds = append(seeds, daemon.Loopback(port))
	}
	var servers []Server
	for i, tier := range tiers {
		node := searchnode.Node{
			Dir: filepath.Join(dir, tier), Cluster: searchnode.ClusterName(dir), Port: httpPorts[i],
			HeapMB: searchHeapMB, JVMFlags: quickJVM(),
			Settings: map[string]any{"node.attr.tier": tier, "transport.port": transportPorts[i], "discovery.seed_hosts": seeds},
		}
		var process daemon.Daemon
		var err error
		if version, ok := strings.CutPrefix(engine, "opensearch-"); ok {
			node.Settings["cluster.initial_cluster_manager_nodes"] = tiers
			process, err = node.OpenSearch(ctx, log, version)
		} else {
			node.Settings["cluster.initial_master_nodes"] = tiers
			node.Settings["node.roles"] = dataTierRoles(tier, len(tiers))
			process, err = elasticsearch(ctx, log, engine, node)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tier, err)
		}
		servers = append(servers, Server{Address: node.URL(), Node: &node, Process: process})
	}
	return servers, nil
}

// dataTierRoles gives a cluster Elasticsearch's own data tiers too, which stall a move that names only the attribute.
func dataTierRoles(tier string, nodes int) []string {
	if nodes > 1 && (tier == "warm" || tier == "cold") {
		return []string{"master", "data_" + tier}
	}
	return []string{"master", "data_hot", "data_content"}
}
