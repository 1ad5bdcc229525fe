package devcluster

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUpRefusesWhatItCannotRun(t *testing.T) {
	existing := t.TempDir()
	if err := os.WriteFile(filepath.Join(existing, "cluster.json"), []byte(`{"Engine": "opensearch-2.19.1"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ dir, engine, server, want string }{
		{t.TempDir(), "solr", "hot", `unknown engine "solr"`},
		{t.TempDir(), "", "tepid", `unknown server "tepid"`},
		{existing, Engines()[0], "hot", "the cluster runs opensearch-2.19.1"},
		{existing, "", "kafka", `no server "kafka"`},
	} {
		_, err := Up(t.Context(), slog.Default(), c.dir, c.engine, []string{c.server})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
