package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
	"byline/internal/model"
)

const (
	laneBufferBytes = 48 << 20              // shared among a worker's partitions of a lane
	commitPause     = 25 * time.Millisecond // caps the rate of commits, and adds little to a Drain
)

// Consume implements eventlog.Log. It returns ErrRecordsLost unless Config.AcceptLoss is set.
func (l *Log) Consume(ctx context.Context, handler eventlog.Handler) error {
	return l.consumeGroup(ctx, l.config.workerGroup(), l.config.laneTopics(), &worker{log: l, handler: handler})
}

// worker is a member of the workers' group. Setup renews the fields of a share.
type worker struct {
	log     *Log
	handler eventlog.Handler

	resumed    map[partitionID]position
	buffers    map[partitionID]*buffer
	expired    chan error // ends the share, so that the next one reports the loss
	dispatcher *dispatch.Dispatcher
	progressed chan struct{}
	committer  sync.WaitGroup
	committed  map[partitionID]position
}

func (w *worker) Setup(session sarama.ConsumerGroupSession) error {
	config := w.log.config
	owned := session.Claims()[config.laneTopic(eventlog.Live)]
	if !slices.Equal(owned, session.Claims()[config.laneTopic(eventlog.Backfill)]) ||
		slices.ContainsFunc(owned, func(partition int32) bool { return partition >= w.log.partitions }) {
		return fmt.Errorf("the topics %q no longer have %d partitions each: make them equal, and restart every node", config.laneTopics(), w.log.partitions)
	}
	starts, err := w.log.resume(config.workerGroup(), session)
	if err != nil {
		return err
	}
	w.buffers, w.committed, w.progressed = map[partitionID]*buffer{}, map[partitionID]position{}, make(chan struct{}, 1)
	w.resumed, w.expired = starts, make(chan error, 1)
	for partition, start := range starts {
		w.buffers[partition] = newBuffer(start.offset, laneBufferBytes/len(owned))
	}
	config.Logger.Info("took a share of the sites", "partitions", len(owned), "of", w.log.partitions)
	owns := func(site string) bool { return slices.Contains(owned, w.log.partitionOf(site)) }
	ctx := session.Context()
	w.dispatcher = dispatch.Start(ctx, w.handler, owns, w, config.Logger)
	w.committer.Go(func() {
		for ctx.Err() == nil {
			dispatch.Retry(ctx, config.Logger, "commit offsets to Kafka", func() error { return w.commit(session) })
			_ = model.Sleep(ctx, commitPause)
			select {
			case <-w.progressed:
			case <-ctx.Done():
			}
		}
	})
	return nil
}

func (w *worker) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	ctx, partition := session.Context(), partitionID{claim.Topic(), claim.Partition()}
	buffer, resumed := w.buffers[partition], w.resumed[partition].progress()
	lane := eventlog.Lane(slices.Index(w.log.config.laneTopics(), claim.Topic()))
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-w.expired:
			return err
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			site := string(message.Key)
			if w.log.partitionOf(site) != claim.Partition() {
				// Skipping it would lose it, and handling it would give its site two writers.
				_ = model.Sleep(ctx, w.log.config.SessionTimeout) // an error ends the share: let the other partitions work first
				return fmt.Errorf("offset %d is in the wrong partition for its site: only Byline may write this topic, "+
					"and its number of partitions must not change", message.Offset)
			}
			if message.Offset < resumed.doneBefore(site) { // only a neighbour held the offset back
				buffer.pass(message.Offset)
			} else if buffer.add(ctx, site, recordOf(message)) {
				w.dispatcher.Wake(dispatch.Queue{Lane: lane, Site: site})
			}
			notify(w.progressed) // even if this site fails, its neighbours are done up to here
		}
	}
}

func (w *worker) Cleanup(session sarama.ConsumerGroupSession) error {
	if w.buffers == nil { // Setup failed
		return nil
	}
	w.dispatcher.Wait()
	w.committer.Wait()
	if err := w.commit(session); err != nil {
		w.log.config.Logger.Warn("could not commit a share's last offsets: its next owner repeats some work", "error", err)
	}
	w.buffers = nil
	return nil
}

func (w *worker) commit(session sarama.ConsumerGroupSession) error {
	moved := map[partitionID]position{}
	for partition, buffer := range w.buffers {
		if at := buffer.progress().position(); at != w.committed[partition] {
			moved[partition] = at
		}
	}
	if len(moved) == 0 {
		return nil
	}
	if err := w.log.offsets.commit(w.log.config.workerGroup(), session.MemberID(), session.GenerationID(), moved); err != nil {
		return err
	}
	maps.Copy(w.committed, moved)
	return nil
}

func (w *worker) partitionOf(queue dispatch.Queue) partitionID {
	return partitionID{w.log.config.laneTopic(queue.Lane), w.log.partitionOf(queue.Site)}
}

// Peek implements dispatch.Source.
func (w *worker) Peek(queue dispatch.Queue) ([][]byte, error) {
	partition := w.partitionOf(queue)
	return w.buffers[partition].peek(queue.Site, func(missing gap) (records []record, err error) {
		for next := missing.from.Offset; len(records) == 0; {
			messages, err := w.log.offsets.read(partition, next, missing.to, dispatch.MaxBatchBytes)
			if errors.Is(err, sarama.ErrOffsetOutOfRange) {
				select {
				case w.expired <- err:
				default:
				}
			}
			if err != nil {
				return nil, err
			}
			for _, message := range messages {
				if next = message.Offset + 1; string(message.Key) == queue.Site {
					records = append(records, recordOf(message))
				}
			}
		}
		return records, nil
	})
}

// Done implements dispatch.Source.
func (w *worker) Done(queue dispatch.Queue, _ [][]byte) error {
	w.buffers[w.partitionOf(queue)].done(queue.Site)
	notify(w.progressed)
	return nil
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
