package pebblelog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
)

// A key is the lane, the site, NUL and the record's number.
// A value is the time of the append in Unix nanoseconds, and the record.
const (
	numberBytes = 8
	timeBytes   = 8
)

func recordKey(name dispatch.Queue, number uint64) []byte {
	key := append(make([]byte, 0, len(name.Site)+2+numberBytes), byte(name.Lane))
	return binary.BigEndian.AppendUint64(append(append(key, name.Site...), 0), number)
}

func parseKey(key []byte) (dispatch.Queue, uint64) {
	split := len(key) - numberBytes
	return dispatch.Queue{Lane: eventlog.Lane(key[0]), Site: string(key[1 : split-1])}, binary.BigEndian.Uint64(key[split:])
}

func recordValue(appended time.Time, record []byte) []byte {
	value := make([]byte, 0, timeBytes+len(record))
	return append(binary.BigEndian.AppendUint64(value, uint64(appended.UnixNano())), record...)
}

// appendedAt reads the time of a waiting record.
func (l *Log) appendedAt(name dispatch.Queue, number uint64) (time.Time, error) {
	value, closer, err := l.db.Get(recordKey(name, number))
	if err != nil {
		return time.Time{}, err
	}
	appended := time.Unix(0, int64(binary.BigEndian.Uint64(value)))
	return appended, closer.Close()
}

// findQueues learns what waits from the first and last key of each queue.
func (l *Log) findQueues() (err error) {
	keys, err := l.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, keys.Close()) }()
	for keys.First(); keys.Valid(); keys.Next() {
		name, head := parseKey(keys.Key())
		oldest, err := l.appendedAt(name, head)
		if err != nil || !keys.SeekLT(recordKey(name, math.MaxUint64)) {
			return err
		}
		_, last := parseKey(keys.Key())
		l.queues[name] = &queue{head: head, tail: last + 1, next: last + 1, oldest: oldest, advanced: make(chan struct{})}
	}
	return nil
}

// source is the log as the dispatcher sees it.
type source struct{ *Log }

func (s source) Peek(name dispatch.Queue) (records [][]byte, err error) {
	q := s.state(name)
	if q.head == q.tail {
		return nil, nil
	}
	err = s.db.Use(context.Background(), func() error {
		rows, err := s.db.NewIter(&pebble.IterOptions{LowerBound: recordKey(name, q.head), UpperBound: recordKey(name, q.tail)})
		if err != nil {
			return err
		}
		size := 0
		for rows.First(); rows.Valid(); rows.Next() {
			value, err := rows.ValueAndErr()
			if size += len(value); err != nil || size > dispatch.MaxBatchBytes {
				break
			}
			records = append(records, bytes.Clone(value[timeBytes:]))
		}
		return rows.Close()
	})
	if err == nil && len(records) == 0 {
		err = fmt.Errorf("record %d is missing from %s", q.head, s.dir)
	}
	return records, err
}

// Done does not wait for an fsync: a lost delete only delivers the records again. It deletes
// key by key, because every read would pay for range deletions until the next flush.
func (s source) Done(name dispatch.Queue, records [][]byte) error {
	return s.db.Use(context.Background(), func() error {
		head := s.state(name).head
		batch := s.db.NewBatch()
		var err error
		for _, record := range records {
			key := recordKey(name, head)
			err = errors.Join(err, batch.Delete(key, nil))
			s.doneBytes.Add(uint64(len(key) + timeBytes + len(record)))
			head++
		}
		if err := errors.Join(err, batch.Commit(pebble.NoSync), batch.Close()); err != nil {
			return err
		}
		return s.advance(name, head)
	})
}

// advance moves a queue's head. If the new head's time cannot be read, the older time stays.
func (l *Log) advance(name dispatch.Queue, head uint64) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[name]
	if head < q.tail {
		l.mu.Unlock() // appends go on while the disk is read
		var oldest time.Time
		oldest, err = l.appendedAt(name, head)
		l.mu.Lock()
		if err == nil {
			q.oldest = oldest
		}
	}
	q.head = head
	close(q.advanced)
	q.advanced = make(chan struct{})
	return err
}
