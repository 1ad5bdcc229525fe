package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog/dispatch"
)

// ErrRecordsLost means that Kafka no longer has records that a consumer had not finished.
var ErrRecordsLost = errors.New("records are missing from Kafka")

const (
	rebalanceTimeout = 30 * time.Second // for a worker's calls to return once its share is withdrawn
	// A partition whose buffer is full leaves the shared fetch after twice blockedAfter, so that it
	// does not hold up the others, and comes back when the fetch in progress ends.
	blockedAfter = 10 * time.Millisecond
	fetchWait    = 100 * time.Millisecond
	fetchBytes   = 16 << 20 // for all partitions; the driver asks each for 1 MiB
	readAhead    = 8        // messages between the driver and us, which may be 1 MiB each
)

// consumeGroup keeps a member in a group, through outages and rebalances, until ctx ends or records are lost.
func (l *Log) consumeGroup(ctx context.Context, group string, topics []string, member sarama.ConsumerGroupHandler) (lost error) {
	dispatch.Retry(ctx, l.config.Logger, "consume from Kafka", func() error {
		err := l.joinGroup(ctx, group, topics, member)
		if errors.Is(err, ErrRecordsLost) {
			lost = err
			return nil
		}
		return err
	}, "group", group)
	return lost
}

// joinGroup consumes share after share on fresh connections, up to the first failure.
func (l *Log) joinGroup(ctx context.Context, name string, topics []string, member sarama.ConsumerGroupHandler) error {
	client, err := l.config.connect(func(driver *sarama.Config) {
		driver.ChannelBufferSize = readAhead
		driver.Net.ReadTimeout += rebalanceTimeout // a request to join waits for the other members
		consumer := &driver.Consumer
		consumer.Return.Errors = true
		consumer.IsolationLevel = sarama.ReadCommitted
		consumer.MaxProcessingTime, consumer.MaxWaitTime, consumer.Fetch.MaxBytes = blockedAfter, fetchWait, fetchBytes
		consumer.Retry.Backoff = retryPause
		consumer.Offsets.Initial = sarama.OffsetOldest
		consumer.Offsets.AutoCommit.Enable = false
		consumer.Group.ResetInvalidOffsets = false
		consumer.Group.Session.Timeout = l.config.SessionTimeout
		// A heartbeat is also how a member learns that another has come or gone.
		consumer.Group.Heartbeat.Interval = min(time.Second, l.config.SessionTimeout/3)
		consumer.Group.Rebalance.Timeout, consumer.Group.Rebalance.Retry.Backoff = rebalanceTimeout, retryPause
		// Ranges give one member the same partitions of topics that have equally many.
		consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{sarama.NewBalanceStrategyRange()}
	})
	if err != nil {
		return err
	}
	defer client.Close()
	group, err := sarama.NewConsumerGroupFromClient(name, client)
	if err != nil {
		return err
	}
	defer group.Close()
	go func() {
		for err := range group.Errors() {
			l.config.Logger.Warn("Kafka's consumer reports an error", "group", name, "error", err)
		}
	}()
	for err == nil && ctx.Err() == nil {
		err = group.Consume(ctx, topics, member)
	}
	return err
}

// resume returns where a new share starts in each partition. The driver would skip what is
// missing without a word, so the group's positions are checked against what Kafka still has.
func (l *Log) resume(group string, session sarama.ConsumerGroupSession) (map[partitionID]position, error) {
	starts := map[partitionID]position{}
	var losses []string
	for topic, partitions := range session.Claims() {
		positions, err := l.offsets.positions(group, topic, partitions)
		if err != nil {
			return nil, err
		}
		oldest, newest, err := l.offsets.bounds(topic, partitions)
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			start := position{max(positions[partition].offset, 0), positions[partition].note}
			if loss := describeLoss(positions[partition], oldest[partition], newest[partition]); loss != "" {
				losses = append(losses, fmt.Sprintf("in partition %d of %s, %s", partition, topic, loss))
				start = position{offset: oldest[partition]}
			}
			starts[partitionID{topic, partition}] = start
			session.MarkOffset(topic, partition, start.offset, "")  // only moves forward
			session.ResetOffset(topic, partition, start.offset, "") // only moves back
		}
	}
	if len(losses) == 0 {
		return starts, nil
	}
	loss := strings.Join(losses, "; ")
	if !l.config.AcceptLoss {
		return nil, fmt.Errorf("%w: %s. Reports may lack those events. To go on without them, start once with --kafka-accept-loss, "+
			"then send or import them again: what was already counted is not counted twice", ErrRecordsLost, loss)
	}
	l.config.Logger.Error("going on without records that are missing from Kafka", "group", group, "loss", loss)
	return starts, l.offsets.commit(group, session.MemberID(), session.GenerationID(), starts)
}

func describeLoss(at position, oldest, newest int64) string {
	switch committed, read := at.offset, at.progress().Read; {
	case committed < 0 && oldest > 0:
		return fmt.Sprintf("offsets 0 to %d expired, and Kafka has no record that they were read", oldest-1)
	case committed >= 0 && committed < oldest:
		return fmt.Sprintf("offsets %d to %d expired before they were read", committed, oldest-1)
	case read > newest:
		return fmt.Sprintf("the log ends at offset %d though it was read up to %d, so Kafka lost its tail", newest, read)
	}
	return ""
}
