package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"byline/internal/store"
)

const stateKey = "state"

// state is all that an alert remembers. An episode and its message are recorded in one
// compare-and-set, so neither a crash nor a second worker can lose it or make another.
type state struct {
	// Episodes are the keys that are spiking.
	Episodes map[string]episode `json:"episodes,omitempty"`
	// Seen holds the hashes of the articles that are not new to a search, each with the hour at which it was last recent.
	Seen   map[uint64]int64 `json:"seen,omitempty"`
	Outbox []letter         `json:"outbox,omitempty"`
	Status Status           `json:"status,omitzero"`
}

// Status says how an alert's deliveries have gone.
type Status struct {
	LastSent time.Time `json:"last_sent,omitzero"`
	// LastError is why the latest attempt failed, if it did.
	LastError string `json:"last_error,omitempty"`
	Waiting   int    `json:"waiting"`
}

// Status returns how an alert's deliveries have gone.
func (s *Service) Status(ctx context.Context, alert Alert) (Status, error) {
	st, _, _, err := s.load(ctx, alert)
	st.Status.Waiting = len(st.Outbox)
	return st.Status, err
}

func partition(alert Alert) string { return "alert/" + alert.ID }

func (s *Service) load(ctx context.Context, alert Alert) (st state, version int64, stored []byte, err error) {
	st = state{Episodes: map[string]episode{}, Seen: map[uint64]int64{}}
	version, rows, err := s.Store.Load(ctx, partition(alert), stateKey)
	if err != nil || rows[0] == nil {
		return st, version, []byte("{}"), err
	}
	err = json.Unmarshal(rows[0], &st)
	return st, version, rows[0], err
}

// change applies edit to the latest state. It may run edit several times.
func (s *Service) change(ctx context.Context, alert Alert, edit func(*state)) error {
	for {
		st, version, stored, err := s.load(ctx, alert)
		if err != nil {
			return err
		}
		edit(&st)
		edited, err := json.Marshal(st)
		if err != nil || bytes.Equal(edited, stored) {
			return err
		}
		if err := s.Store.Swap(ctx, partition(alert), version, map[string][]byte{stateKey: edited}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
