// Package devcluster runs real Kafka, Cassandra and search nodes on loopback, for tests and development.
package devcluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"byline/internal/localengine/daemon"
)

// startTimeout allows for six JVMs starting at once on two busy cores.
const startTimeout = 10 * time.Minute

// Names are the servers of a whole cluster. A search node is named after its tier.
func Names() []string { return []string{"raw", "hot", "warm", "cold", "kafka", "cassandra"} }

// Cluster is the set of servers described in a folder's cluster.json.
type Cluster struct {
	Engine  string
	Servers []Server
}

// Dir is .cluster at the root of the module that holds the working directory.
func Dir() (string, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, ".cluster"), nil
		}
	}
	return "", errors.New("no go.mod above the working directory")
}

// Load reads the cluster in dir. The error is os.ErrNotExist if there is none.
func Load(dir string) (*Cluster, error) {
	text, err := os.ReadFile(filepath.Join(dir, "cluster.json"))
	if err != nil {
		return nil, fmt.Errorf("no cluster, so run `make cluster`: %w", err)
	}
	c := &Cluster{}
	if err := json.Unmarshal(text, c); err != nil {
		return nil, err
	}
	// A copied checkout must not start or stop the servers of the original.
	for _, server := range c.Servers {
		if filepath.Dir(server.Process.Dir) != dir {
			return nil, fmt.Errorf("%s was made at %s: run `make cluster-stop`", dir, filepath.Dir(server.Process.Dir))
		}
	}
	return c, nil
}

// Up starts the cluster in dir, an absolute path, creating it if there is none. An empty engine or list
// of names accepts the cluster that exists, and otherwise means the default engine and every server.
func Up(ctx context.Context, log *slog.Logger, dir, engine string, names []string) (*Cluster, error) {
	c, err := Load(dir)
	if errors.Is(err, os.ErrNotExist) {
		if len(names) == 0 {
			names = Names()
		}
		c, err = create(ctx, log, dir, cmp.Or(engine, Engines()[0]), names)
	}
	if err != nil {
		return nil, err
	}
	if engine != "" && engine != c.Engine {
		return nil, fmt.Errorf("the cluster runs %s: run `make cluster-stop` first", c.Engine)
	}
	if _, err := c.Find(names...); err != nil {
		return nil, err
	}
	if err := c.Start(ctx, c.Servers...); err != nil {
		return nil, err
	}
	return c, os.WriteFile(filepath.Join(dir, "env"), []byte(c.Env()), 0o644)
}

func create(ctx context.Context, log *slog.Logger, dir, engine string, names []string) (*Cluster, error) {
	if !slices.Contains(Engines(), engine) {
		return nil, fmt.Errorf("unknown engine %q: choose from %s", engine, strings.Join(Engines(), ", "))
	}
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return nil, fmt.Errorf("unknown server %q: choose from %s", name, strings.Join(Names(), ", "))
		}
	}
	ports, err := daemon.FreePorts(2 * len(Names()))
	if err != nil {
		return nil, err
	}
	c := &Cluster{Engine: engine}
	builders := map[string]func(java, context.Context, string, int, int) (Server, error){"kafka": java.kafka, "cassandra": java.cassandra}
	var tiers []string
	for _, name := range Names() {
		if !slices.Contains(names, name) {
			continue
		}
		build, ok := builders[name]
		if !ok {
			tiers = append(tiers, name)
			continue
		}
		j, err := installJava(ctx, log)
		if err != nil {
			return nil, err
		}
		server, err := build(j, ctx, filepath.Join(dir, name), ports[0], ports[1])
		if err != nil {
			return nil, err
		}
		c.Servers, ports = append(c.Servers, server), ports[2:]
	}
	nodes, err := searchNodes(ctx, log, dir, engine, tiers, ports)
	if err != nil {
		return nil, err
	}
	c.Servers = append(c.Servers, nodes...)
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return c, os.WriteFile(filepath.Join(dir, "cluster.json"), text, 0o644)
}

// Find returns the servers with these names.
func (c *Cluster) Find(names ...string) ([]Server, error) {
	var found []Server
	for _, name := range names {
		i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name() == name })
		if i < 0 {
			return nil, fmt.Errorf("this cluster has no server %q; `make cluster-stop cluster` gives %s", name, strings.Join(Names(), ", "))
		}
		found = append(found, c.Servers[i])
	}
	return found, nil
}

// SearchNodes returns the search nodes, from the hottest tier to the coldest.
func (c *Cluster) SearchNodes() []Server {
	return slices.DeleteFunc(slices.Clone(c.Servers), func(s Server) bool { return s.Node == nil })
}

// Start starts those of the servers that are down, and waits until each answers.
// If that leaves no search node down, it also waits until they have formed one cluster and opened their shards.
func (c *Cluster) Start(ctx context.Context, servers ...Server) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, server := range servers {
		if err := server.Process.Start(ctx); err != nil {
			return fmt.Errorf("%s: %w", server.Name(), err)
		}
	}
	for _, server := range servers {
		if err := server.Process.Await(ctx, server.answers); err != nil {
			return err
		}
	}
	nodes := c.SearchNodes()
	if slices.ContainsFunc(nodes, func(s Server) bool { return !s.Process.Running() }) {
		return nil
	}
	for _, server := range servers {
		if server.Node == nil {
			continue
		}
		if err := server.Process.Await(ctx, func(ctx context.Context) error { return server.Node.Recovered(ctx, len(nodes)) }); err != nil {
			return err
		}
	}
	return nil
}

// Env is the BYLINE_* lines that point Byline at the cluster.
func (c *Cluster) Env() string {
	addresses := map[string][]string{}
	for _, server := range c.Servers {
		addresses[server.Variable()] = append(addresses[server.Variable()], server.Address)
	}
	var lines strings.Builder
	for _, variable := range slices.Sorted(maps.Keys(addresses)) {
		fmt.Fprintf(&lines, "%s=%s\n", variable, strings.Join(addresses[variable], ","))
	}
	return lines.String()
}

// Down kills the servers in dir and deletes it, with their data.
func Down(dir string) error {
	for _, name := range Names() {
		if err := (daemon.Daemon{Dir: filepath.Join(dir, name)}).Kill(); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}
