package testenv

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/gocql/gocql"
)

func privateName() string { return "test" + strings.ToLower(rand.Text()[:12]) }

// KafkaAdmin returns an administrator's connection, which is closed when the test ends.
func KafkaAdmin(t testing.TB) sarama.ClusterAdmin {
	t.Helper()
	admin := connectKafkaAdmin(t, Kafka(t))
	t.Cleanup(func() { admin.Close() })
	return admin
}

func connectKafkaAdmin(t testing.TB, brokers []string) sarama.ClusterAdmin {
	t.Helper()
	config := sarama.NewConfig()
	config.Version, config.Admin.Timeout = sarama.V4_0_0_0, time.Minute
	admin, err := sarama.NewClusterAdmin(brokers, config)
	check(t, err)
	return admin
}

// KafkaPrefix returns a private prefix. The topics that have it are deleted when the test ends,
// and with them their groups' offsets.
func KafkaPrefix(t testing.TB) string {
	t.Helper()
	brokers, prefix := Kafka(t), privateName()
	t.Cleanup(func() {
		admin := connectKafkaAdmin(t, brokers) // only now, as the test may restart the broker
		defer admin.Close()
		topics, err := admin.DescribeTopics(nil)
		check(t, err)
		for _, topic := range topics {
			if strings.HasPrefix(topic.Name, prefix+"-") {
				check(t, admin.DeleteTopic(topic.Name))
			}
		}
	})
	return prefix
}

// CQL opens a session, which the caller closes.
func CQL(t testing.TB) *gocql.Session {
	t.Helper()
	cluster := gocql.NewCluster(Cassandra(t)...)
	cluster.ProtoVersion, cluster.NumConns, cluster.Timeout = 4, 1, time.Minute
	session, err := cluster.CreateSession()
	check(t, err)
	return session
}

// Keyspace returns a private name. The keyspace that has it is dropped when the test ends.
func Keyspace(t testing.TB) string {
	t.Helper()
	name := privateName()
	t.Cleanup(func() {
		session := CQL(t)
		defer session.Close()
		check(t, session.Query("DROP KEYSPACE IF EXISTS "+name).Exec())
	})
	return name
}
