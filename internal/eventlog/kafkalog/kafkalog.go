// Package kafkalog is the log of a cluster. Each lane is a topic, and a site has the same partition
// in both. The package also serves the topics that customers write and read themselves.
package kafkalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/zeebo/xxh3"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
	"byline/internal/model"
	"byline/migrations"
)

// topicTimeout is how long a new topic may take to get its leaders.
const topicTimeout = time.Minute

// Log implements eventlog.Log on Kafka.
type Log struct {
	config     Config
	partitions int32 // of each lane
	offsets    *offsets
	// senders has one for each lane, so that live records never queue behind history.
	senders   [2]*sender
	observers [2]observer
	close     sync.Once
}

var _ eventlog.Log = (*Log)(nil)

var driverLogger sync.Once

// Open connects, and creates the topics that are missing.
func Open(ctx context.Context, config Config) (*Log, error) {
	l := &Log{config: config.withDefaults()}
	// The driver has one logger for the process, and by default it discards what it is told.
	driverLogger.Do(func() { sarama.Logger = slog.NewLogLogger(l.config.Logger.Handler(), slog.LevelDebug) })
	if err := l.open(ctx); err != nil {
		return nil, errors.Join(unavailable(err), l.Close())
	}
	return l, nil
}

func (l *Log) open(ctx context.Context) (err error) {
	if l.offsets, err = openOffsets(l.config); err != nil {
		return err
	}
	if err := migrations.Kafka(l.offsets.admin, l.config.topics()); err != nil {
		return err
	}
	// A first observation shows that the lanes have leaders, and the group a coordinator.
	ctx, cancel := context.WithTimeout(ctx, topicTimeout)
	defer cancel()
	err = ctx.Err()
	dispatch.Retry(ctx, l.config.Logger, "wait for Kafka's topics", func() error {
		err = persist(ctx, func() error { return errors.Join(l.observe(eventlog.Live), l.observe(eventlog.Backfill)) })
		return err
	})
	if err != nil {
		return err
	}
	live, backfill := len(l.observers[eventlog.Live].latest.lane), len(l.observers[eventlog.Backfill].latest.lane)
	if live != backfill {
		return model.Errorf(model.Invalid, "the topics %q have %d and %d partitions, but need the same number", l.config.laneTopics(), live, backfill)
	}
	l.partitions = int32(live)
	for _, lane := range eventlog.Lanes {
		l.senders[lane], err = openSender(l.config, func(topic string) sarama.Partitioner {
			if slices.Contains(l.config.laneTopics(), topic) || topic == l.config.deadLetterTopic() {
				return sarama.NewManualPartitioner(topic)
			}
			return sarama.NewMurmur2Partitioner(topic) // as customers' Java clients do
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Close waits briefly for records in flight, and drops the connections. End the consumers first.
func (l *Log) Close() (err error) {
	l.close.Do(func() {
		for _, sender := range l.senders {
			if sender != nil {
				err = errors.Join(err, sender.close())
			}
		}
		if l.offsets != nil {
			err = errors.Join(err, l.offsets.client.Close())
		}
	})
	return err
}

// partitionOf is part of the stored format: every node must agree on it.
func (l *Log) partitionOf(site string) int32 {
	return int32(xxh3.HashString(site) % uint64(l.partitions))
}

// Append implements eventlog.Log. A record whose Append failed may still arrive.
func (l *Log) Append(ctx context.Context, lane eventlog.Lane, site string, record []byte) error {
	if err := eventlog.CheckRecord(site, record); err != nil {
		return err
	}
	return l.senders[lane].send(ctx, []*sarama.ProducerMessage{{
		Topic: l.config.laneTopic(lane), Partition: l.partitionOf(site),
		Key: sarama.StringEncoder(site), Value: sarama.ByteEncoder(bytes.Clone(record)),
	}})
}

// unavailable marks a failure of Kafka as worth a retry, unless it already has a code.
func unavailable(err error) error {
	if err == nil || model.CodeOf(err) != model.Internal {
		return err
	}
	if errors.Is(err, sarama.ErrSASLAuthenticationFailed) {
		return fmt.Errorf("refused by Kafka: %w", err)
	}
	return model.Errorf(model.Unavailable, "Kafka is unavailable: %w", err)
}

// await runs a call of the driver, which takes no context, and gives up on it when ctx ends.
// The call goes on, so after an error the caller must not read what it sets.
func await(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// persist awaits a call, and repeats it for a moment: leaders change, and brokers close idle connections.
func persist(ctx context.Context, call func() error) error {
	for deadline := time.Now().Add(sendTimeout); ctx.Err() == nil; _ = model.Sleep(ctx, retryPause) {
		if err := await(ctx, call); err == nil || ctx.Err() == nil && time.Now().After(deadline) {
			return unavailable(err)
		}
	}
	return ctx.Err()
}
