package migrations

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/IBM/sarama"
)

// Topic describes a Kafka topic.
type Topic struct {
	Name       string
	Partitions int32
	Replicas   int16 // 0: one on each broker, up to three
	Retention  time.Duration
}

// Kafka creates the topics that are missing. It changes none that exist, and then needs no right
// to create. Several nodes may call it at once.
func Kafka(admin sarama.ClusterAdmin, topics []Topic) error {
	brokers, _, err := admin.DescribeCluster()
	if err != nil {
		return err
	}
	for _, topic := range topics {
		found, err := admin.DescribeTopics([]string{topic.Name})
		if err != nil {
			return err
		}
		if len(found) == 1 && errors.Is(found[0].Err, sarama.ErrNoError) {
			continue
		}
		err = admin.CreateTopic(topic.Name, topic.detail(len(brokers)), false)
		if err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists) {
			return fmt.Errorf("create the topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

func (t Topic) detail(brokers int) *sarama.TopicDetail {
	replicas := cmp.Or(t.Replicas, int16(min(brokers, defaultReplicas)))
	return &sarama.TopicDetail{NumPartitions: t.Partitions, ReplicationFactor: replicas, ConfigEntries: map[string]*string{
		// Two of three, and one of two, so that a broker can restart.
		"min.insync.replicas":            new(strconv.Itoa(int(replicas+1) / 2)),
		"unclean.leader.election.enable": new("false"),
		"cleanup.policy":                 new("delete"),
		"retention.ms":                   new(strconv.FormatInt(t.Retention.Milliseconds(), 10)),
		"retention.bytes":                new("-1"),
		// Only a closed segment expires, so erased events outlive the retention by at most this.
		"segment.ms": new(strconv.FormatInt((24 * time.Hour).Milliseconds(), 10)),
		// Retention goes by this time. A producer's own could expire history on arrival.
		"message.timestamp.type": new("LogAppendTime"),
		// Above the client's limit of 1 MiB a batch, whatever the broker's default.
		"max.message.bytes": new(strconv.Itoa(2 << 20)),
	}}
}
