package kafkalog

import (
	"context"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
)

const (
	// A batch of public messages ends at whichever of these it reaches first.
	publicBatchBytes    = 1 << 20
	publicBatchMessages = 5000
	publicBatchWait     = 50 * time.Millisecond
	// idleAfter is how long a partition is quiet before its tail is checked for transactions' leavings.
	idleAfter = time.Second
)

// SecretHeader is the header in which a producer may send a write key.
const SecretHeader = "byline-key"

// Message is what a customer's producer wrote to the public topic.
type Message struct {
	Key, Value []byte
	Secret     string // the value of SecretHeader
	// Source is the partition/offset where Kafka first received it, and Time is when.
	// They are the same after a redelivery or a replay.
	Source string
	Time   time.Time
}

// Rejection sends a message to the dead-letter topic.
type Rejection struct {
	Message Message
	Reason  string
}

// ConsumePublic feeds the public topic to accept until ctx ends. It returns early only with ErrRecordsLost.
// Each call gets the next messages of one partition; calls for different partitions run at once.
// After an error the same messages are offered again, with back-off, and a crash may also repeat them.
func (l *Log) ConsumePublic(ctx context.Context, accept func(context.Context, []Message) ([]Rejection, error)) error {
	return l.consumeGroup(ctx, l.config.publicGroup(), []string{l.config.PublicTopic()}, publicReader{l, accept})
}

// publicReader is a member of the public topic's group.
type publicReader struct {
	*Log
	accept func(context.Context, []Message) ([]Rejection, error)
}

func (r publicReader) Setup(session sarama.ConsumerGroupSession) error {
	_, err := r.resume(r.config.publicGroup(), session)
	return err
}

func (publicReader) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (r publicReader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	ctx, partition := session.Context(), partitionID{claim.Topic(), claim.Partition()}
	retry := func(task string, attempt func() error) {
		dispatch.Retry(ctx, r.config.Logger, task, attempt, "topic", partition.topic, "partition", partition.number)
	}
	for next, open := claim.InitialOffset(), true; open && ctx.Err() == nil; {
		var stored []*sarama.ConsumerMessage
		committed := next
		if stored, open = gather(ctx, claim.Messages()); len(stored) > 0 {
			messages := make([]Message, len(stored))
			for i := range stored {
				messages[i] = messageOf(stored[i])
			}
			var rejections []Rejection
			retry("accept public events", func() (err error) {
				rejections, err = r.accept(ctx, messages)
				return err
			})
			retry("write dead letters", func() error { return r.bury(ctx, rejections) })
			next = max(next, stored[len(stored)-1].Offset+1)
		} else if open {
			next = r.skipHidden(partition, next, claim.HighWaterMarkOffset())
		}
		if next != committed { // Retry does nothing once ctx has ended, so neither step above was cut short
			retry("commit offsets to Kafka", func() error {
				return r.offsets.commit(r.config.publicGroup(), session.MemberID(), session.GenerationID(), map[partitionID]position{partition: {offset: next}})
			})
		}
	}
	return nil
}

// skipHidden passes transactions' markers and aborted records, which the driver never delivers.
// Left behind a quiet partition's position, they would expire and look like lost events.
func (l *Log) skipHidden(partition partitionID, next, end int64) int64 {
	for next < end {
		batch, hidden, err := l.offsets.batchAt(partition, next)
		if err != nil || !hidden { // the next quiet moment tries again
			break
		}
		next = batch.LastOffset() + 1
	}
	return next
}

// gather returns the next batch, which is empty if the partition is quiet, and whether more can come.
func gather(ctx context.Context, from <-chan *sarama.ConsumerMessage) (messages []*sarama.ConsumerMessage, open bool) {
	enough := time.NewTimer(idleAfter)
	defer enough.Stop()
	for size := 0; size < publicBatchBytes && len(messages) < publicBatchMessages; {
		select {
		case <-ctx.Done():
			return nil, false
		case <-enough.C:
			return messages, true
		case message, open := <-from:
			if !open {
				return messages, false
			}
			if len(messages) == 0 {
				enough.Reset(publicBatchWait)
			}
			size += len(message.Key) + len(message.Value)
			messages = append(messages, message)
		}
	}
	return messages, true
}

// PublishCleaned writes one message for each value to Config.CleanedTopic, and does nothing if there is none.
// It keeps the values. After an error, some may have been written.
func (l *Log) PublishCleaned(ctx context.Context, key string, values [][]byte) error {
	if l.config.CleanedTopic == "" {
		return nil
	}
	messages := make([]*sarama.ProducerMessage, len(values))
	for i, value := range values {
		messages[i] = &sarama.ProducerMessage{Topic: l.config.CleanedTopic, Key: sarama.StringEncoder(key), Value: sarama.ByteEncoder(value)}
	}
	return l.sendAside(ctx, messages)
}

// sendAside writes to a topic that is not a lane. It stays out of the way of live records, and
// sends in parts, each of which has its own time-out.
func (l *Log) sendAside(ctx context.Context, messages []*sarama.ProducerMessage) error {
	for part := range slices.Chunk(messages, publicBatchMessages) {
		if err := l.senders[eventlog.Backfill].send(ctx, part); err != nil {
			return err
		}
	}
	return nil
}
