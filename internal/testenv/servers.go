package testenv

import (
	"context"
	"slices"
	"testing"

	"byline/internal/devcluster"
)

// Node is a search node of `make cluster`.
type Node struct {
	Name string // as the engine lists it, and as Server takes it
	Tier string // its node attribute "tier"
	URL  string
}

// Nodes returns the search nodes, from the hottest tier to the coldest.
func Nodes(t testing.TB) []Node {
	t.Helper()
	var nodes []Node
	for _, server := range cluster(t).SearchNodes() {
		requireInUse(t, server)
		nodes = append(nodes, Node{Name: server.Name(), Tier: server.Name(), URL: server.Address})
	}
	if nodes == nil {
		t.Fatal("this test needs search nodes: run `make cluster-stop cluster`")
	}
	return nodes
}

// Process is a server that a test may end and start. Such a test must not run in parallel with others.
type Process struct {
	t       testing.TB
	cluster *devcluster.Cluster
	server  devcluster.Server
}

// Server returns kafka, cassandra, or the search node raw, hot, warm or cold. It is running again when the test ends.
func Server(t testing.TB, name string) *Process {
	t.Helper()
	c := cluster(t)
	servers, err := c.Find(name)
	check(t, err)
	requireInUse(t, servers[0])
	p := &Process{t, c, servers[0]}
	t.Cleanup(p.Start)
	return p
}

// Kill is kill -9. It returns once the server is gone.
func (p *Process) Kill() {
	p.t.Helper()
	check(p.t, p.server.Process.Kill())
}

// Stop shuts the server down cleanly.
func (p *Process) Stop() {
	p.t.Helper()
	check(p.t, p.server.Process.Stop())
}

// Start starts the server, with its data and address, and waits until it answers.
func (p *Process) Start() {
	p.t.Helper()
	check(p.t, p.cluster.Start(context.Background(), p.server)) // The test's context has ended by cleanup time.
}

func cluster(t testing.TB) *devcluster.Cluster {
	t.Helper()
	c, err := devcluster.Load(clusterDir(t))
	check(t, err)
	return c
}

// requireInUse keeps a fault test from passing by killing one server while it talks to another.
func requireInUse(t testing.TB, server devcluster.Server) {
	t.Helper()
	if !slices.Contains(addresses(t, server.Variable()), server.Address) {
		t.Fatalf("this test needs the servers of `make cluster`: unset %s", server.Variable())
	}
}
