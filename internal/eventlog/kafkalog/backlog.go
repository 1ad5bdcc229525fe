package kafkalog

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog"
	"byline/internal/model"
)

const (
	drainPoll      = 20 * time.Millisecond
	observationTTL = 500 * time.Millisecond // however many reports there are, Kafka is asked twice a second
	observeWait    = time.Second            // the most that a report waits for a new observation
)

// Drain implements eventlog.Log. The live lane includes what customers wrote to the public topic.
func (l *Log) Drain(ctx context.Context, lane eventlog.Lane, site string) error {
	if lane == eventlog.Live {
		if err := l.drain(ctx, l.config.publicGroup(), l.config.PublicTopic(), site, nil); err != nil {
			return err
		}
	}
	if err := l.drain(ctx, l.config.workerGroup(), l.config.laneTopic(lane), site, []int32{l.partitionOf(site)}); err != nil {
		return err
	}
	// The report that follows must not be told of the backlog that is now gone.
	return persist(ctx, func() error { return l.observe(lane) })
}

// drain waits until a group is done with the site's records in some partitions of a topic, or in all.
func (l *Log) drain(ctx context.Context, group, topic, site string, partitions []int32) error {
	var ends map[int32]int64
	err := persist(ctx, func() (err error) {
		if partitions == nil {
			if partitions, err = l.offsets.client.Partitions(topic); err != nil {
				return err
			}
		}
		ends, err = l.offsets.edges(topic, partitions, sarama.OffsetNewest)
		return err
	})
	for ; err == nil; _ = model.Sleep(ctx, drainPoll) {
		var positions map[int32]position
		err = persist(ctx, func() (err error) {
			positions, err = l.offsets.positions(group, topic, partitions)
			return err
		})
		if err == nil && !slices.ContainsFunc(partitions, func(p int32) bool { return positions[p].progress().doneBefore(site) < ends[p] }) {
			break
		}
	}
	return err
}

// observer keeps the last look at a lane.
type observer struct {
	mu      sync.Mutex
	latest  observation
	looking chan struct{} // closed when the look in progress ends; nil if there is none
	began   time.Time     // of the last look that a report started
	failing bool
}

// observation is replaced, never changed.
type observation struct {
	seen         time.Time
	lane, public []partitionState
}

type partitionState struct {
	progress
	end    int64
	unread time.Time // when the record at Read was appended, if there is one
}

// waiting returns how many records wait from the site's first on, and since when. The empty site means all.
func (p partitionState) waiting(site string, seen time.Time) (records int64, since time.Time) {
	first, since := p.Read, seen
	if p.Read < p.end {
		since = p.unread
	}
	for other, at := range p.Waiting {
		if site == "" || site == other {
			first, since = min(first, at.Offset), earlier(since, time.UnixMilli(at.Millis))
		}
	}
	return max(p.end-first, 0), earlier(since, seen) // whatever the broker's clock says
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// Backlog implements eventlog.Log. While Kafka is down it answers from the last observation,
// whose Age goes on growing.
func (l *Log) Backlog(ctx context.Context, lane eventlog.Lane, site string) (eventlog.Backlog, error) {
	observed := l.recent(ctx, lane)
	if site != "" {
		observed.lane = observed.lane[l.partitionOf(site):][:1]
	}
	var backlog eventlog.Backlog
	for _, partition := range slices.Concat(observed.lane, observed.public) {
		records, since := partition.waiting(site, observed.seen)
		backlog.Records += records
		backlog.Age = max(backlog.Age, time.Since(since))
	}
	return backlog, nil
}

// Ready implements eventlog.Log. Anyone may read its error, which therefore names no broker.
func (l *Log) Ready(ctx context.Context) error {
	if time.Since(l.recent(ctx, eventlog.Live).seen) > observationTTL+observeWait {
		return model.Errorf(model.Unavailable, "Kafka does not answer")
	}
	return nil
}

// recent renews an old observation, but waits for that only briefly, and not at all in an outage.
func (l *Log) recent(ctx context.Context, lane eventlog.Lane) observation {
	o := &l.observers[lane]
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.latest.seen) < observationTTL {
		return o.latest
	}
	if o.looking == nil && time.Since(o.began) > observationTTL {
		o.looking, o.began = make(chan struct{}), time.Now()
		go func() {
			err := persist(context.Background(), func() error { return l.observe(lane) })
			o.mu.Lock()
			defer o.mu.Unlock()
			if err != nil && !o.failing {
				l.config.Logger.Warn("cannot see Kafka's backlog", "lane", lane.String(), "error", err)
			}
			close(o.looking)
			o.looking, o.failing = nil, err != nil
		}()
	}
	if looking, patience := o.looking, observeWait-time.Since(o.began); looking != nil && !o.failing {
		o.mu.Unlock()
		select {
		case <-looking:
		case <-time.After(patience):
		case <-ctx.Done():
		}
		o.mu.Lock()
	}
	return o.latest
}

// observe looks at a lane. The public topic comes first, so that an event on its way from there is seen.
func (l *Log) observe(lane eventlog.Lane) (err error) {
	o := &l.observers[lane]
	o.mu.Lock()
	before, now := o.latest, observation{seen: time.Now()}
	o.mu.Unlock()
	if lane == eventlog.Live {
		if now.public, err = l.observeTopic(l.config.publicGroup(), l.config.PublicTopic(), before.public); err != nil {
			return err
		}
	}
	if now.lane, err = l.observeTopic(l.config.workerGroup(), l.config.laneTopic(lane), before.lane); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if now.seen.After(o.latest.seen) {
		o.latest = now
	}
	return nil
}

func (l *Log) observeTopic(group, topic string, before []partitionState) ([]partitionState, error) {
	partitions, err := l.offsets.client.Partitions(topic)
	if err != nil {
		return nil, err
	}
	// The ends come first: what is then found done was all that had been appended when the look began.
	ends, err := l.offsets.edges(topic, partitions, sarama.OffsetNewest)
	if err != nil {
		return nil, err
	}
	positions, err := l.offsets.positions(group, topic, partitions)
	if err != nil {
		return nil, err
	}
	states := make([]partitionState, len(partitions))
	for _, number := range partitions {
		now := partitionState{progress: positions[number].progress(), end: ends[number]}
		switch {
		case now.Read >= now.end:
		case int(number) < len(before) && before[number].Read == now.Read && now.Read < before[number].end:
			now.unread = before[number].unread
		default:
			if now.unread, err = l.appendedAt(partitionID{topic, number}, now.Read); err != nil {
				return nil, err
			}
		}
		states[number] = now
	}
	return states, nil
}

// appendedAt returns when the broker took a record.
func (l *Log) appendedAt(partition partitionID, offset int64) (time.Time, error) {
	batch, _, err := l.offsets.batchAt(partition, offset)
	switch {
	case errors.Is(err, sarama.ErrOffsetOutOfRange):
		return time.Now().Add(-l.config.Retention), nil
	case err != nil:
		return time.Time{}, err
	}
	return batch.MaxTimestamp, nil
}
