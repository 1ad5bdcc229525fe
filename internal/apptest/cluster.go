package apptest

import (
	"testing"

	"byline/internal/app"
	"byline/internal/testenv"
)

// Cluster is an Option that puts the log on Kafka, and the archive and the catalog on Cassandra.
// The topics and the keyspace are private, and are deleted when the test ends.
func Cluster(t testing.TB, config *app.Config) {
	t.Helper()
	config.Kafka, config.KafkaPrefix, config.KafkaPartitions = testenv.Kafka(t), testenv.KafkaPrefix(t), 4
	config.Cassandra, config.CassandraKeyspace = testenv.Cassandra(t), testenv.Keyspace(t)
}

// Join returns an Option that makes a node part of the cluster of s, with these roles or else all.
// The node shares the clock of s.
func (s *Server) Join(roles ...app.Role) Option {
	return func(_ testing.TB, config *app.Config) {
		config.StorageConfig, config.Prefix, config.Clock = s.StorageConfig, s.Prefix, s.Now
		config.AdminToken, config.MasterKey = s.AdminToken, s.MasterKey
		if len(roles) > 0 {
			config.Roles = roles
		}
	}
}
