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

// The headers of a dead letter. A replayed message keeps its source and time.
const (
	reasonHeader    = "byline-reason"
	sourceHeader    = "byline-source"
	timeHeader      = "byline-time" // RFC 3339
	truncatedHeader = "byline-truncated"
)

const (
	maxReasonBytes = 1 << 10
	// keptBytes is what remains of each part of a message too large to write. Producers can compress
	// such a message to fit, and it must not block its partition.
	keptBytes       = 16 << 10
	letterReadBytes = 1 << 20
)

// DeadLetter is a message that was rejected.
type DeadLetter struct {
	Rejection
	Offset    int64 // in the dead-letter topic
	Truncated bool  // it was too large to keep, and cannot be replayed
}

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

// messageOf reads a message of the public topic, or a dead letter.
func messageOf(stored *sarama.ConsumerMessage) Message {
	message := Message{
		Key: stored.Key, Value: stored.Value, Secret: headerOf(stored, SecretHeader), Time: stored.Timestamp,
		Source: cmp.Or(headerOf(stored, sourceHeader), fmt.Sprintf("%d/%d", stored.Partition, stored.Offset)),
	}
	if text := headerOf(stored, timeHeader); text != "" {
		if first, err := time.Parse(time.RFC3339Nano, text); err == nil {
			message.Time = first
		}
	}
	return message
}

// forward copies a message to a topic.
func forward(topic string, m Message, headers ...sarama.RecordHeader) *sarama.ProducerMessage {
	headers = append(headers, header(sourceHeader, m.Source), header(timeHeader, m.Time.UTC().Format(time.RFC3339Nano)))
	if m.Secret != "" {
		headers = append(headers, header(SecretHeader, m.Secret))
	}
	message := &sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(m.Value), Headers: headers}
	if m.Key != nil {
		message.Key = sarama.ByteEncoder(m.Key)
	}
	return message
}

func clip[T string | []byte](text T, most int) T { return text[:min(len(text), most)] }

// bury writes rejections to the dead-letter topic.
func (l *Log) bury(ctx context.Context, rejections []Rejection) error {
	letters := make([]*sarama.ProducerMessage, len(rejections))
	for i, rejection := range rejections {
		m := rejection.Message
		headers := []sarama.RecordHeader{header(reasonHeader, strings.ToValidUTF8(clip(rejection.Reason, maxReasonBytes), ""))}
		if size := len(m.Key) + len(m.Value) + len(m.Source) + len(m.Secret); size > eventlog.MaxRecordBytes {
			m.Key, m.Value, m.Source, m.Secret = clip(m.Key, keptBytes), clip(m.Value, keptBytes), clip(m.Source, keptBytes), ""
			headers = append(headers, header(truncatedHeader, fmt.Sprint(size)))
		}
		letters[i] = forward(l.config.deadLetterTopic(), m, headers...)
	}
	return l.sendAside(ctx, letters)
}

// letterbox is the one partition that dead letters go to. Those that were replayed or discarded
// are deleted: a group's position would expire before they do.
func (l *Log) letterbox() partitionID { return partitionID{l.config.deadLetterTopic(), 0} }

// waitingLetters returns the offsets between which dead letters wait.
func (l *Log) waitingLetters(ctx context.Context) (from, to int64, err error) {
	var oldest, newest map[int32]int64
	err = persist(ctx, func() (err error) {
		oldest, newest, err = l.offsets.bounds(l.config.deadLetterTopic(), []int32{0})
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	return oldest[0], newest[0], nil
}

func (l *Log) readLetters(ctx context.Context, from, to int64) ([]DeadLetter, error) {
	var stored []*sarama.ConsumerMessage
	err := persist(ctx, func() (err error) {
		stored, err = l.offsets.read(l.letterbox(), from, to, letterReadBytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	letters := make([]DeadLetter, len(stored))
	for i, m := range stored {
		letters[i] = DeadLetter{Rejection{messageOf(m), headerOf(m, reasonHeader)}, m.Offset, headerOf(m, truncatedHeader) != ""}
	}
	return letters, nil
}

func (l *Log) settleLetters(ctx context.Context, before int64) error {
	return persist(ctx, func() error {
		return l.offsets.admin.DeleteRecords(l.config.deadLetterTopic(), map[int32]int64{0: before})
	})
}

// DeadLetters lists waiting letters from an offset on: up to limit, or about a megabyte.
// It also returns how many wait in all, and whether some follow those listed.
func (l *Log) DeadLetters(ctx context.Context, offset int64, limit int) (letters []DeadLetter, waiting int64, more bool, err error) {
	from, to, err := l.waitingLetters(ctx)
	if offset = max(offset, from); err != nil || offset >= to {
		return nil, to - from, false, err
	}
	letters, err = l.readLetters(ctx, offset, min(to, offset+int64(limit)))
	return letters, to - from, offset+int64(len(letters)) < to, err
}

// ReplayDeadLetters sends the waiting letters back to the public topic, and counts them.
// Those that are rejected again wait anew. Truncated ones are dropped.
func (l *Log) ReplayDeadLetters(ctx context.Context) (replayed int64, err error) {
	next, end, err := l.waitingLetters(ctx)
	for err == nil && next < end {
		var letters []DeadLetter
		if letters, err = l.readLetters(ctx, next, end); err != nil {
			break
		}
		var messages []*sarama.ProducerMessage
		for _, letter := range letters {
			if next = letter.Offset + 1; !letter.Truncated {
				messages = append(messages, forward(l.config.PublicTopic(), letter.Message))
			}
		}
		if err = l.sendAside(ctx, messages); err == nil {
			replayed, err = replayed+int64(len(messages)), l.settleLetters(ctx, next)
		}
	}
	return replayed, err
}

// DiscardDeadLetters stops the waiting letters from being listed or replayed, and counts them.
func (l *Log) DiscardDeadLetters(ctx context.Context) (discarded int64, err error) {
	from, to, err := l.waitingLetters(ctx)
	if err != nil {
		return 0, err
	}
	return to - from, l.settleLetters(ctx, to)
}
