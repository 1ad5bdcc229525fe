package testenv

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestNodesAreOneClusterWithTheirTiers(t *testing.T) {
	nodes := Nodes(t)
	response, err := http.Get(nodes[0].URL + "/_cat/nodeattrs?format=json")
	check(t, err)
	defer response.Body.Close()
	type attribute struct{ Node, Attr, Value string }
	var listed []attribute
	check(t, json.NewDecoder(response.Body).Decode(&listed))
	for _, node := range nodes {
		if !slices.Contains(listed, attribute{node.Name, "tier", node.Tier}) {
			t.Errorf("%+v is not among %v", node, listed)
		}
	}
}

func TestAKilledServerIsBackAfterTheTest(t *testing.T) {
	addresses := map[string]string{"kafka": Kafka(t)[0], "cassandra": Cassandra(t)[0]}
	node := Nodes(t)[0]
	addresses[node.Name] = strings.TrimPrefix(node.URL, "http://")
	listens := func(name string) bool {
		conn, err := net.Dial("tcp", addresses[name])
		return err == nil && conn.Close() == nil
	}
	for name := range addresses {
		t.Run(name, func(t *testing.T) {
			Server(t, name).Kill()
			if listens(name) {
				t.Error("it listens after Kill")
			}
		})
		if !listens(name) {
			t.Errorf("%s was not started again", name)
		}
	}
}
