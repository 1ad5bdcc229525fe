package rollup

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"byline/internal/layout"
	"byline/internal/ledger"
	"byline/internal/model"
)

const (
	// Past this many events on their way to the engine, the rest wait in the log.
	maxTailEvents = 100_000
	// An engine that takes longer is treated as down, so that the archive goes on without it.
	tailTimeout = 30 * time.Second
	// The lowest version, so that the first copy of an event stays, and whatever a build wrote wins.
	tailVersion = 1
)

// tail holds live events that are archived, and whose raw documents are not written yet.
type tail struct {
	room *semaphore.Weighted
	wake chan struct{}

	lock    sync.Mutex
	waiting []tailCommit
}

type tailCommit struct {
	version int64
	events  []model.Event
	room    int64
}

func newTail() tail {
	return tail{room: semaphore.NewWeighted(maxTailEvents), wake: make(chan struct{}, 1)}
}

// Append archives events, which it keeps, and has every generation follow. Calls for live events
// must not overlap. It returns those that were not erased, to read.
func (s *Site) Append(ctx context.Context, events []model.Event, live bool, received int64) (kept []model.Event, err error) {
	commit := tailCommit{}
	if live {
		s.lastLive.Store(time.Now().UnixMilli())
		commit.room = min(int64(len(events)), maxTailEvents)
		if err := s.tail.room.Acquire(ctx, commit.room); err != nil {
			return nil, err
		}
	} else {
		s.backfilled.Store(time.Now().UnixMilli())
	}
	err = s.archive.Append(ctx, events, func(tx *ledger.Tx, archived []model.Event) {
		// The raw document of an erased event is void, and only a build can bring it back.
		quick := len(archived)
		if live {
			tx.Received = received
			quick, _ = slices.BinarySearchFunc(archived, tx.Undone+1, func(e model.Event, millis int64) int { return cmp.Compare(e.Millis, millis) })
		}
		kept, commit.version, commit.events = archived, tx.Version, archived[quick:]
		// History is marked as it will be read, which keeps a quiet site's ledger short.
		slow, tailed := slotsOf(archived[:quick]).Bridged(widestGap), slotsOf(commit.events)
		for _, progress := range tx.Generations {
			progress.Mark(tx.Version, ledger.Dirt{Slots: slow.Union(tailed), Raw: slow, Received: received})
			if tailed != nil {
				progress.Tail = append(progress.Tail, ledger.TailWrite{Version: tx.Version, Received: received, Slots: tailed})
			}
		}
	})
	if err != nil || len(commit.events) == 0 {
		s.tail.room.Release(commit.room)
		return kept, err
	}
	s.tail.lock.Lock()
	s.tail.waiting = append(s.tail.waiting, commit)
	s.tail.lock.Unlock()
	signal(s.tail.wake)
	return kept, nil
}

func slotsOf(sorted []model.Event) (slots model.Runs) {
	for i := range sorted {
		switch slot, last := ledger.SlotOf(sorted[i].Millis), len(slots)-1; {
		case last >= 0 && slot <= slots[last][1]+1:
			slots[last][1] = slot
		default:
			slots = append(slots, [2]int{slot, slot})
		}
	}
	return slots
}

// runTail writes the next events while the last ones wait for their refresh.
func (s *Site) runTail(ctx context.Context) {
	var publishing sync.WaitGroup
	defer publishing.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.tail.wake:
		}
		if s.tails.Acquire(ctx, 1) != nil {
			return
		}
		s.tail.lock.Lock()
		commits := s.tail.waiting
		s.tail.waiting = nil
		s.tail.lock.Unlock()
		for _, progress := range s.ledger.Head().Generations {
			if len(commits) == 0 {
				break
			}
			first, last := commits[0].version, commits[len(commits)-1].version
			used, err := s.writeTail(ctx, progress, commits)
			publishing.Go(func() { s.endTail(ctx, progress.Generation, first, last, used, err) })
		}
		s.tails.Release(1)
		for _, commit := range commits {
			s.tail.room.Release(commit.room)
		}
	}
}

func (s *Site) writeTail(ctx context.Context, progress *ledger.Progress, commits []tailCommit) (map[layout.Period]string, error) {
	ctx, cancel := context.WithTimeout(ctx, tailTimeout)
	defer cancel()
	var events []model.Event
	from, to := int64(1<<62), int64(0)
	for _, commit := range commits {
		for _, event := range commit.events {
			if event.Millis >= progress.Sealing.RawFrom {
				events, from, to = append(events, event), min(from, event.Millis), max(to, event.Millis+1)
			}
		}
	}
	sheet, out := s.newSheet(progress.Generation, from, to), s.newOutput(ctx, progress.Generation)
	out.live = true
	raw := out.raw(progress.Calendar(), tailVersion)
	placed, err := sheet.add(ctx, events)
	// Bulks go side by side, so two copies of an event must not both be sent.
	type identity struct {
		millis int64
		key    uint64
	}
	sent := make(map[identity]bool, len(events))
	for i := 0; i < len(placed) && err == nil; i++ {
		if id := (identity{events[i].Millis, events[i].Key}); placed[i] != notCounted && !sent[id] {
			sent[id], err = true, raw.write(&events[i], sheet, &sheet.cells[placed[i]])
		}
	}
	return out.finish(err)
}

// endTail leaves the events to a build if they were not written. If that fails too, the next epoch does it.
func (s *Site) endTail(ctx context.Context, generation model.Generation, first, last int64, used map[layout.Period]string, err error) {
	if err == nil {
		err = s.publish(ctx, generation, used, nil, func(_ *ledger.Tx, progress *ledger.Progress) { progress.EndTail(first, last, true) })
	}
	if err != nil && ctx.Err() == nil {
		_ = s.change(ctx, generation.ID, func(_ *ledger.Tx, progress *ledger.Progress) { progress.EndTail(first, last, false) })
	}
}
