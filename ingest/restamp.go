package ingest

import (
	"context"
	"encoding/binary"
	"fmt"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

// A day of 100 million restamped events leaves each partition about 40 MB.
const restampShards = 64

func restampPartition(siteID string, day model.Day, shard uint64) string {
	return fmt.Sprintf("%s/seen/%d/%d", siteID, day, shard)
}

// RestampPartitions returns where the times that a site's events were first given on a UTC day are remembered.
func RestampPartitions(siteID string, day model.Day) (partitions []string) {
	for shard := range uint64(restampShards) {
		partitions = append(partitions, restampPartition(siteID, day, shard))
	}
	return partitions
}

// restamp gives each event whose time came from the server the time of its first copy, today or yesterday.
// Copies then fall in one bucket, where they count once.
func (s *siteWriter) restamp(ctx context.Context, events []model.Event) error {
	var (
		restamped  []*model.Event
		refs       []store.Ref // today's and yesterday's, for each
		partitions [2][]string
		today      = model.UTCDay(s.Clock().UnixMilli())
	)
	for i := range events {
		if !events[i].Restamped {
			continue
		}
		if restamped == nil {
			partitions = [2][]string{RestampPartitions(s.siteID, today), RestampPartitions(s.siteID, today-1)}
		}
		restamped = append(restamped, &events[i])
		key := string(binary.BigEndian.AppendUint64(nil, events[i].Key))
		for _, ofDay := range partitions {
			refs = append(refs, store.Ref{Partition: ofDay[events[i].Key%restampShards], Key: key})
		}
	}
	if restamped == nil {
		return nil
	}
	stored, err := s.Store.Get(ctx, refs)
	if err != nil {
		return err
	}
	var fresh []store.Row
	first := map[uint64]int64{}
	for i, event := range restamped {
		for _, value := range stored[2*i : 2*i+2] {
			if value != nil {
				first[event.Key], _ = binary.Varint(value)
			}
		}
		if _, seen := first[event.Key]; !seen {
			first[event.Key] = event.Millis
			fresh = append(fresh, store.Row{Ref: refs[2*i], Value: binary.AppendVarint(nil, event.Millis)})
		}
		event.Millis = first[event.Key]
	}
	if fresh == nil {
		return nil
	}
	if !s.ledger.Head().RestampDays.Has(int(today)) {
		err := s.ledger.Update(ctx, func(tx *ledger.Tx) error {
			tx.RestampDays = tx.RestampDays.With(int(today), int(today))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.Store.Write(ctx, s.ledger.Stamp(), fresh)
}

// forgetRestamps deletes what was remembered before a day.
func (s *siteWriter) forgetRestamps(ctx context.Context, before model.Day) error {
	for day := range s.ledger.Head().RestampDays.All() {
		if model.Day(day) >= before {
			break
		}
		if err := s.Store.Drop(ctx, s.ledger.Stamp(), RestampPartitions(s.siteID, model.Day(day))); err != nil {
			return err
		}
		err := s.ledger.Update(ctx, func(tx *ledger.Tx) error {
			tx.RestampDays = tx.RestampDays.Without(day, day)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
