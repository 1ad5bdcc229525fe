package kafkalog

import (
	"errors"
	"fmt"

	"github.com/IBM/sarama"
)

// offsets asks Kafka where partitions begin and end, and reads and moves groups' positions.
type offsets struct {
	client sarama.Client
	admin  sarama.ClusterAdmin
}

// position is a group's place in a partition: the first offset that is not done, or -1.
type position struct {
	offset int64
	note   string
}

// partitionID names a partition.
type partitionID struct {
	topic  string
	number int32
}

func openOffsets(config Config) (*offsets, error) {
	client, err := config.connect(func(*sarama.Config) {})
	if err != nil {
		return nil, err
	}
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &offsets{client, admin}, nil
}

// refusal turns Kafka's error code into an error.
func refusal(code sarama.KError) error {
	if errors.Is(code, sarama.ErrNoError) {
		return nil
	}
	return code
}

// redial makes the next call use a new connection if this one broke, and passes err on.
func redial(broker *sarama.Broker, err error) error {
	if err != nil {
		broker.Close()
	}
	return err
}

// edges returns the partitions' sarama.OffsetOldest or sarama.OffsetNewest, with one request a broker.
func (o *offsets) edges(topic string, partitions []int32, which int64) (edges map[int32]int64, err error) {
	defer o.refreshAfter(&err, topic)
	requests := map[*sarama.Broker]*sarama.OffsetRequest{}
	for _, partition := range partitions {
		leader, err := o.client.Leader(topic, partition)
		if err != nil {
			return nil, err
		}
		if requests[leader] == nil {
			requests[leader] = sarama.NewOffsetRequest(o.client.Config().Version)
			requests[leader].IsolationLevel = sarama.ReadCommitted // an open transaction has acknowledged nothing
		}
		requests[leader].AddBlock(topic, partition, which, 1)
	}
	edges = map[int32]int64{}
	for leader, request := range requests {
		response, err := leader.GetAvailableOffsets(request)
		if err != nil {
			return nil, redial(leader, err)
		}
		for partition, block := range response.Blocks[topic] {
			if err := refusal(block.Err); err != nil {
				return nil, err
			}
			edges[partition] = block.Offset
		}
	}
	if len(edges) != len(partitions) {
		return nil, sarama.ErrIncompleteResponse
	}
	return edges, nil
}

// bounds returns the offsets at which the partitions begin and end.
func (o *offsets) bounds(topic string, partitions []int32) (oldest, newest map[int32]int64, err error) {
	if oldest, err = o.edges(topic, partitions, sarama.OffsetOldest); err == nil {
		newest, err = o.edges(topic, partitions, sarama.OffsetNewest)
	}
	return oldest, newest, err
}

// refreshAfter looks for new leaders after a failure, which it adds the topic's name to.
func (o *offsets) refreshAfter(err *error, topic string) {
	if *err != nil {
		*err = fmt.Errorf("topic %s: %w", topic, *err)
		_ = o.client.RefreshMetadata(topic) // if this fails too, so does the caller's next attempt
	}
}

// withCoordinator calls a group's coordinator, and looks for another after a failure.
func (o *offsets) withCoordinator(group string, call func(*sarama.Broker) error) error {
	coordinator, err := o.client.Coordinator(group)
	if err != nil {
		return err
	}
	if err = call(coordinator); err != nil {
		_ = o.client.RefreshCoordinator(group) // if this fails too, so does the caller's next attempt
		return fmt.Errorf("group %s: %w", group, err)
	}
	return nil
}

// positions returns what a group has committed.
func (o *offsets) positions(group, topic string, partitions []int32) (map[int32]position, error) {
	positions := map[int32]position{}
	return positions, o.withCoordinator(group, func(coordinator *sarama.Broker) error {
		response, err := coordinator.FetchOffset(sarama.NewOffsetFetchRequest(o.client.Config().Version, group, map[string][]int32{topic: partitions}))
		if err != nil {
			return redial(coordinator, err)
		}
		if err := refusal(response.GroupError()); err != nil {
			return err
		}
		for _, partition := range partitions {
			block := response.GetBlock(topic, partition)
			if block == nil {
				return sarama.ErrIncompleteResponse
			}
			if err := refusal(block.Err); err != nil {
				return err
			}
			positions[partition] = position{block.Offset, block.Metadata}
		}
		return nil
	})
}

// commit stores positions and, unlike the driver's own Commit, says whether it did. Kafka refuses
// a member that has lost its share.
func (o *offsets) commit(group, member string, generation int32, positions map[partitionID]position) error {
	request := sarama.NewOffsetCommitRequest(o.client.Config(), group)
	request.ConsumerID, request.ConsumerGroupGeneration = member, generation
	for partition, at := range positions {
		request.AddBlockWithLeaderEpoch(partition.topic, partition.number, at.offset, -1, 0, at.note)
	}
	return o.withCoordinator(group, func(coordinator *sarama.Broker) error {
		response, err := coordinator.CommitOffset(request)
		if err != nil {
			return redial(coordinator, err)
		}
		for partition := range positions {
			if err := refusal(response.Errors[partition.topic][partition.number]); err != nil {
				return err
			}
		}
		return nil
	})
}
