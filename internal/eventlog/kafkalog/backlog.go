package kafkalog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog"
)

const (
	drainPoll      = 20 * time.Millisecond
	observationTTL = 500 * time.Millisecond // however many reports there are, Kafka is asked twice a second
	observeWait    = 250 * time.Millisecond // the most that a report waits for a new observation
)

// Drain implements eventlog.Log.
func (l *Log) Drain(ctx context.Context, lane eventlog.Lane, site string) error {
	topic, partition := l.config.laneTopic(lane), l.partitionOf(site)
	_, err := await(ctx, func() (any, error) {
		ends, err := l.offsets.edges(topic, []int32{partition}, sarama.OffsetNewest)
		for ; err == nil && ctx.Err() == nil; sleep(ctx, drainPoll) {
			var positions map[int32]position
			positions, err = l.offsets.positions(l.config.workerGroup(), topic, []int32{partition})
			if err == nil && positions[partition].doneBefore(site) >= ends[partition] {
				l.observers[lane].expire()
				return nil, nil
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, unavailable(err)
	})
	return err
}

// observer keeps the last look at a lane.
type observer struct {
	mu      sync.Mutex
	waiting []waiting // by partition; replaced, never changed
	expires time.Time
	looking chan struct{} // closed when the look in progress ends; nil if there is none
	waitEnd time.Time     // until when callers wait for that look
	failing bool
}

// waiting is what one partition held when it was observed.
type waiting struct {
	at    position
	end   int64
	since time.Time // when the first waiting record was appended, or else seen
	seen  time.Time
}

func (o *observer) expire() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.expires = time.Time{}
}

// Backlog implements eventlog.Log. While Kafka is down it answers from the last observation,
// whose Age goes on growing.
func (l *Log) Backlog(ctx context.Context, lane eventlog.Lane, site string) (eventlog.Backlog, error) {
	partitions := l.recent(ctx, lane)
	if site != "" {
		partitions = partitions[l.partitionOf(site):][:1]
	}
	var backlog eventlog.Backlog
	for _, partition := range partitions {
		done, since := max(partition.at.offset, 0), partition.since
		if site != "" && partition.at.doneBefore(site) >= partition.end { // only its neighbours wait
			done, since = partition.end, partition.seen
		}
		backlog.Records += max(partition.end-done, 0)
		backlog.Age = max(backlog.Age, time.Since(since))
	}
	return backlog, nil
}

// recent renews an expired observation, but waits for that only briefly, and not at all in an outage.
func (l *Log) recent(ctx context.Context, lane eventlog.Lane) []waiting {
	o := &l.observers[lane]
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.looking == nil && time.Now().After(o.expires) {
		looking := make(chan struct{})
		o.looking, o.waitEnd, o.expires = looking, time.Now().Add(observeWait), time.Now().Add(observationTTL)
		go func() {
			defer close(looking)
			err := l.observe(lane)
			o.mu.Lock()
			defer o.mu.Unlock()
			if err != nil && !o.failing {
				l.config.Logger.Warn("cannot see Kafka's backlog", "lane", lane.String(), "error", err)
			}
			o.looking, o.failing = nil, err != nil
		}()
	}
	if looking, patience := o.looking, time.Until(o.waitEnd); looking != nil && !o.failing {
		o.mu.Unlock()
		select {
		case <-looking:
		case <-time.After(patience):
		case <-ctx.Done():
		}
		o.mu.Lock()
	}
	return o.waiting
}

// observe looks at a lane. Calls for one lane do not overlap.
func (l *Log) observe(lane eventlog.Lane) error {
	o, topic, seen := &l.observers[lane], l.config.laneTopic(lane), time.Now()
	partitions, err := l.offsets.client.Partitions(topic)
	if err != nil {
		return err
	}
	// The ends come first: what is then found done was all that had been appended when the look began.
	ends, err := l.offsets.edges(topic, partitions, sarama.OffsetNewest)
	if err != nil {
		return err
	}
	positions, err := l.offsets.positions(l.config.workerGroup(), topic, partitions)
	if err != nil {
		return err
	}
	observed := make([]waiting, len(partitions))
	for _, partition := range partitions {
		now := waiting{at: positions[partition], end: ends[partition], since: seen, seen: seen}
		if first := max(now.at.offset, 0); first < now.end {
			if int(partition) < len(o.waiting) && o.waiting[partition].at.offset == now.at.offset && first < o.waiting[partition].end {
				now.since = o.waiting[partition].since
			} else if now.since, err = l.appendedAt(partitionID{topic, partition}, first, seen); err != nil {
				return err
			}
		}
		observed[partition] = now
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = observed
	return nil
}

// appendedAt returns when the broker took a record, but no later than seen, whatever its clock says.
func (l *Log) appendedAt(partition partitionID, offset int64, seen time.Time) (time.Time, error) {
	batch, _, err := l.offsets.batchAt(partition, offset)
	switch {
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return seen.Add(-l.config.Retention), nil
	case batch != nil && batch.MaxTimestamp.Before(seen):
		return batch.MaxTimestamp, nil
	}
	return seen, err
}
