package kafkalog

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog"
)

// The headers of a dead letter. A replayed message keeps the time.
const (
	reasonHeader    = "byline-reason"
	sourceHeader    = "byline-source" // partition/offset in the public topic
	timeHeader      = "byline-time"   // RFC 3339
	truncatedHeader = "byline-truncated"
)

const (
	maxReasonBytes = 1 << 10
	// keptBytes is what remains of a key or value too large to write. Producers can compress such a
	// message to fit, and it must not block its partition.
	keptBytes = 16 << 10
)

func header(name, value string) sarama.RecordHeader {
	return sarama.RecordHeader{Key: []byte(name), Value: []byte(value)}
}

func headerOf(message *sarama.ConsumerMessage, name string) string {
	for _, header := range message.Headers {
		if string(header.Key) == name {
			return string(header.Value)
		}
	}
	return ""
}

func firstReceived(message *sarama.ConsumerMessage) time.Time {
	if text := headerOf(message, timeHeader); text != "" {
		if first, err := time.Parse(time.RFC3339Nano, text); err == nil && first.Before(message.Timestamp) {
			return first
		}
	}
	return message.Timestamp
}

// forward copies a message to a topic, with the time it was first received.
func forward(topic string, key, value []byte, received time.Time, headers ...sarama.RecordHeader) *sarama.ProducerMessage {
	message := &sarama.ProducerMessage{
		Topic: topic, Value: sarama.ByteEncoder(value),
		Headers: append(headers, header(timeHeader, received.UTC().Format(time.RFC3339Nano))),
	}
	if key != nil {
		message.Key = sarama.ByteEncoder(key)
	}
	return message
}

// bury writes rejections to the dead-letter topic.
func (l *Log) bury(ctx context.Context, rejections []Rejection) error {
	letters := make([]*sarama.ProducerMessage, len(rejections))
	for i, rejection := range rejections {
		m := rejection.Message
		headers := []sarama.RecordHeader{
			header(reasonHeader, strings.ToValidUTF8(rejection.Reason[:min(len(rejection.Reason), maxReasonBytes)], "")),
			header(sourceHeader, fmt.Sprintf("%d/%d", m.Partition, m.Offset)),
		}
		if size := len(m.Key) + len(m.Value); size > eventlog.MaxRecordBytes {
			m.Key, m.Value = m.Key[:min(len(m.Key), keptBytes)], m.Value[:min(len(m.Value), keptBytes)]
			headers = append(headers, header(truncatedHeader, fmt.Sprint(size)))
		}
		letters[i] = forward(l.config.deadLetterTopic(), m.Key, m.Value, m.Time, headers...)
	}
	return l.sendAside(ctx, letters)
}

// ReplayDeadLetters sends the dead letters that were not yet replayed back to the public topic, and
// counts them. Those that are rejected again wait for the next call. Truncated ones are left out.
func (l *Log) ReplayDeadLetters(ctx context.Context) (replayed int, err error) {
	topic := l.config.deadLetterTopic()
	partitions, err := l.offsets.client.Partitions(topic)
	if err != nil {
		return 0, unavailable(err)
	}
	positions, err := l.offsets.positions(l.config.replayGroup(), topic, partitions)
	if err != nil {
		return 0, unavailable(err)
	}
	oldest, newest, err := l.offsets.bounds(topic, partitions)
	if err != nil {
		return 0, unavailable(err)
	}
	for _, number := range partitions {
		partition, next := partitionID{topic, number}, positions[number].offset
		if loss := describeLoss(next, oldest[number], newest[number]); loss != "" {
			l.config.Logger.Warn("some dead letters can no longer be replayed", "topic", topic, "loss", loss)
			next = oldest[number]
		}
		for next = max(next, 0); next < newest[number]; {
			count, after, err := l.replayBatch(ctx, partition, next)
			if err != nil {
				return replayed, unavailable(err)
			}
			replayed, next = replayed+count, after
		}
	}
	return replayed, nil
}

// replayBatch replays the stored batch that holds offset, from there, and returns the offset after it.
func (l *Log) replayBatch(ctx context.Context, partition partitionID, offset int64) (count int, next int64, err error) {
	batch, _, err := l.offsets.batchAt(partition, offset)
	if err != nil || batch == nil {
		return 0, 0, cmp.Or(err, sarama.ErrIncompleteResponse)
	}
	var messages []*sarama.ProducerMessage
	for _, record := range batch.Records {
		letter := &sarama.ConsumerMessage{Headers: record.Headers, Timestamp: batch.MaxTimestamp}
		if batch.FirstOffset+record.OffsetDelta >= offset && headerOf(letter, truncatedHeader) == "" {
			messages = append(messages, forward(l.config.publicTopic(), record.Key, record.Value, firstReceived(letter)))
		}
	}
	if err := cmp.Or(ctx.Err(), l.sendAside(ctx, messages)); err != nil {
		return 0, 0, err
	}
	next = batch.LastOffset() + 1
	return len(messages), next, l.offsets.commit(l.config.replayGroup(), nil, map[partitionID]position{partition: {offset: next}})
}
