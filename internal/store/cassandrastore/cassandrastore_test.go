package cassandrastore_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/store/cassandrastore"
	"byline/internal/store/storetest"
	"byline/internal/testenv"
)

func TestCassandra(t *testing.T) {
	config := cassandrastore.Config{Hosts: testenv.Cassandra(t), Keyspace: testenv.Keyspace(t)}
	nodes := make([]*cassandrastore.Store, 4)
	var starts errgroup.Group // at once, on a keyspace that does not exist
	for i := range nodes {
		starts.Go(func() (err error) {
			if nodes[i], err = cassandrastore.Open(t.Context(), config); err == nil {
				t.Cleanup(func() { nodes[i].Close() })
			}
			return err
		})
	}
	storetest.Must(t, starts.Wait())

	t.Run("Conformance", func(t *testing.T) {
		storetest.Run(t, func(*testing.T) store.Store { return nodes[0] })
	})

	t.Run("ReplicationFitsTheCluster", func(t *testing.T) {
		session := testenv.CQL(t)
		defer session.Close()
		var got map[string]string
		storetest.Must(t, session.Query(`SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, config.Keyspace).Scan(&got))
		if !maps.Equal(got, map[string]string{"class": "org.apache.cassandra.locator.NetworkTopologyStrategy", "datacenter1": "1"}) {
			t.Errorf("one node got the replication %v", got)
		}
	})

	t.Run("AStaleNodesWriteLoses", func(t *testing.T) {
		newer, deleted := storetest.Row("stamps", "a", []byte("newer")), storetest.Row("stamps", "b", nil)
		storetest.Must(t, nodes[0].Write(t.Context(), 9, []store.Row{newer, deleted}))
		storetest.Must(t, nodes[1].Write(t.Context(), 8, []store.Row{storetest.Row("stamps", "a", []byte("stale")), storetest.Row("stamps", "b", []byte("stale"))}))
		storetest.Must(t, nodes[2].Drop(t.Context(), 7, []string{"stamps"}))
		storetest.WantRows(t, nodes[3], newer, deleted)
	})

	t.Run("OneNodeWinsEachVersion", func(t *testing.T) {
		for version := range int64(5) {
			results := make(chan error)
			for i, node := range nodes {
				go func() { results <- node.Swap(t.Context(), "contest", version, map[string][]byte{"winner": {byte(i)}}) }()
			}
			won, unknown := 0, 0
			for range nodes {
				switch err := <-results; {
				case err == nil:
					won++
				case !errors.Is(err, store.ErrConflict):
					unknown++
				}
			}
			now, _, err := nodes[0].Load(t.Context(), "contest")
			if err != nil || now != version+1 || won > 1 || won+unknown == 0 {
				t.Fatalf("version %d had %d winners and %d unknown outcomes, and became %d, %v", version, won, unknown, now, err)
			}
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]cassandrastore.Config{
		"keyspace":   {Keyspace: "No; good"},
		"datacenter": {Keyspace: testenv.Keyspace(t), Datacenter: "moon"},
	} {
		config.Hosts = testenv.Cassandra(t)
		if _, err := cassandrastore.Open(t.Context(), config); model.CodeOf(err) != model.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("a bad %s gave %v", want, err)
		}
	}
}
