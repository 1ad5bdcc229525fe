package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"byline/api/httpx"
	"byline/ingest/topic"
	"byline/internal/access"
	"byline/internal/eventlog/kafkalog"
	"byline/internal/model"
)

const maxListedLetters = 1000

// QueueDeps is what the routes of this file work with.
type QueueDeps struct {
	Kafka *kafkalog.Log // nil with the embedded log
}

// DeadLetters is one page of the messages of the public topic that were refused, oldest first.
type DeadLetters struct {
	Waiting int64        `json:"waiting"`
	Rows    []DeadLetter `json:"rows"`
	Next    string       `json:"next,omitempty"`
}

// DeadLetter is a refused message.
type DeadLetter struct {
	Received  time.Time `json:"received"`
	Source    string    `json:"source"` // partition/offset in the public topic
	Reason    string    `json:"reason"`
	Value     string    `json:"value"`
	Truncated bool      `json:"truncated,omitempty"`
}

// Settled counts the dead letters that were replayed or discarded.
type Settled struct {
	Letters int64 `json:"letters"`
}

var errNoKafka = model.Errorf(model.NotFound, "this server has no public topic, and so no dead letters: it runs without --kafka")

func (s *server) queueRoutes() []route {
	const letters = v1 + "/dead-letters"
	return []route{
		{method: http.MethodGet, path: v1 + "/schemas/event-v1.json", need: access.AnyKey, handle: eventSchema},
		{method: http.MethodGet, path: letters, need: access.Admin, params: []string{"limit", "cursor"}, handle: s.listDeadLetters},
		{method: http.MethodDelete, path: letters, need: access.Admin, handle: s.settle((*kafkalog.Log).DiscardDeadLetters)},
		{method: http.MethodPost, path: letters + "/replay", need: access.Admin, handle: s.settle((*kafkalog.Log).ReplayDeadLetters)},
	}
}

func eventSchema(w http.ResponseWriter, _ *request) error {
	httpx.SetContentType(w, "application/json")
	_, _ = w.Write(topic.Schema) // fails only if the client has gone
	return nil
}

func (s *server) listDeadLetters(w http.ResponseWriter, r *request) error {
	limit, err := strconv.Atoi(cmp.Or(r.query.Get("limit"), "20"))
	if err != nil || limit < 1 || limit > maxListedLetters {
		return model.Errorf(model.Invalid, "limit must be a whole number from 1 to %d", maxListedLetters)
	}
	offset, err := strconv.ParseInt(cmp.Or(r.query.Get("cursor"), "0"), 10, 64)
	if err != nil {
		return model.Errorf(model.Invalid, "cursor must be the next of an earlier answer")
	}
	if s.Kafka == nil {
		return errNoKafka
	}
	letters, waiting, more, err := s.Kafka.DeadLetters(r.Context(), offset, limit)
	if err != nil {
		return err
	}
	page := DeadLetters{Waiting: waiting, Rows: make([]DeadLetter, len(letters))}
	for i, letter := range letters {
		m := letter.Message
		page.Rows[i] = DeadLetter{m.Time.UTC(), m.Source, letter.Reason, string(m.Value), letter.Truncated}
	}
	if more {
		page.Next = strconv.FormatInt(letters[len(letters)-1].Offset+1, 10)
	}
	return httpx.JSON(w, http.StatusOK, page)
}

func (s *server) settle(how func(*kafkalog.Log, context.Context) (int64, error)) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		if s.Kafka == nil {
			return errNoKafka
		}
		count, err := how(s.Kafka, r.Context())
		if err != nil {
			return err
		}
		return httpx.JSON(w, http.StatusOK, Settled{count})
	}
}
