// Package testenv gives tests the real servers that `make cluster` started.
// A missing server fails the test; it never skips it.
package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"byline/internal/devcluster"
)

// Search returns the URLs of the search nodes.
func Search(t testing.TB) []string {
	t.Helper()
	return addresses(t, "BYLINE_SEARCH")
}

// Kafka returns the brokers, as host:port.
func Kafka(t testing.TB) []string {
	t.Helper()
	return addresses(t, "BYLINE_KAFKA")
}

// Cassandra returns the hosts, as host:port.
func Cassandra(t testing.TB) []string {
	t.Helper()
	return addresses(t, "BYLINE_CASSANDRA")
}

// addresses reads a comma-separated variable from the environment, or else from .cluster/env.
func addresses(t testing.TB, variable string) []string {
	t.Helper()
	if value := os.Getenv(variable); value != "" {
		return strings.Split(value, ",")
	}
	text, err := os.ReadFile(filepath.Join(clusterDir(t), "env"))
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), variable+"="); ok {
			return strings.Split(value, ",")
		}
	}
	t.Fatalf("this test needs a real server: run `make cluster`, or set %s", variable)
	return nil
}

func clusterDir(t testing.TB) string {
	t.Helper()
	dir, err := devcluster.Dir()
	check(t, err)
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
