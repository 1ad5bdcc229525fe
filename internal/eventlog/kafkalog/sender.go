package kafkalog

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/semaphore"
)

const (
	sendTimeout = 4 * time.Second // a collector answers 503 before its client gives up
	sendRetries = 12              // with retryPause, covers a change of leader
	// inFlightBytes bounds what the driver holds in an outage, for callers that have long given up.
	inFlightBytes   = 32 << 20
	messageOverhead = 4 << 10 // the driver's structures, and the goroutine that waits
)

// sender writes to Kafka, and returns once every replica in sync has the messages.
type sender struct {
	client   sarama.Client
	producer sarama.SyncProducer
	room     *semaphore.Weighted
}

func openSender(config Config, partitioner sarama.PartitionerConstructor) (*sender, error) {
	client, err := config.connect(func(driver *sarama.Config) {
		driver.Net.MaxOpenRequests = 1 // what arrives during one request shares the next
		driver.Producer.RequiredAcks = sarama.WaitForAll
		driver.Producer.Idempotent = true
		driver.Producer.Timeout = sendTimeout
		driver.Producer.Retry.Max, driver.Producer.Retry.Backoff = sendRetries, retryPause
		driver.Producer.Return.Successes = true
		driver.Producer.Partitioner = partitioner
	})
	if err != nil {
		return nil, err
	}
	producer, err := sarama.NewSyncProducerFromClient(client)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &sender{client: client, producer: producer, room: semaphore.NewWeighted(inFlightBytes)}, nil
}

// send keeps the messages, also after an error.
func (s *sender) send(ctx context.Context, messages []*sarama.ProducerMessage) error {
	size := int64(messageOverhead)
	for _, message := range messages {
		size += int64(message.ByteSize(2)) // in version 2 of Kafka's record format
	}
	size = min(size, inFlightBytes)
	limited, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := s.room.Acquire(limited, size)
	if err == nil {
		err = await(limited, func() error {
			defer s.room.Release(size)
			return s.producer.SendMessages(messages)
		})
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if failures, ok := errors.AsType[sarama.ProducerErrors](err); ok {
		err = failures[0].Err
	}
	return unavailable(err)
}

// close takes all the room and keeps it, because the driver panics on a send after its Close.
func (s *sender) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	err := await(ctx, func() error {
		return errors.Join(s.room.Acquire(context.Background(), inFlightBytes), s.producer.Close())
	})
	return errors.Join(unavailable(err), s.client.Close())
}
