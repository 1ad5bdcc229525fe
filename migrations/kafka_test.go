package migrations

import "testing"

func TestTopicReplicationFitsTheCluster(t *testing.T) {
	for _, c := range []struct {
		brokers         int
		asked, replicas int16
		inSync          string
	}{{1, 0, 1, "1"}, {2, 0, 2, "1"}, {3, 0, 3, "2"}, {7, 0, 3, "2"}, {7, 5, 5, "3"}} {
		detail := Topic{Replicas: c.asked}.detail(c.brokers)
		if inSync := *detail.ConfigEntries["min.insync.replicas"]; detail.ReplicationFactor != c.replicas || inSync != c.inSync {
			t.Errorf("%+v: got %d replicas, of which %s must be in sync", c, detail.ReplicationFactor, inSync)
		}
	}
}
