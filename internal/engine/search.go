package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
)

// The engine's default limits.
const (
	MaxHits    = 10_000
	MaxBuckets = 60_000
)

// Enough to ride out a replica's promotion: about 1.5 s.
const searchTries = 7

// Object is a piece of a JSON request.
type Object = map[string]any

// Search is one search of several in a request.
type Search struct {
	Indices []string
	Body    Object
	NoCache bool
	// Gentle makes the whole request take one of the engine's threads at a time.
	Gentle bool
}

type shardCount struct{ Total, Successful, Failed int }

// Result is a whole answer: every shard took part, and none gave up early.
type Result struct {
	Took         int
	Aggregations *fastjson.Value `json:"-"`
	Hits         struct{ Hits []Hit }

	Shards          shardCount `json:"_shards"`
	TimedOut        bool       `json:"timed_out"`
	TerminatedEarly bool       `json:"terminated_early"`
	Status          int
	Error           *Refusal
}

// Hit is a matching document. It has no source, only the doc values that were asked for.
type Hit struct {
	ID     string `json:"_id"`
	Fields map[string][]any
	Sort   []any
}

// Search runs searches side by side, in one round trip. When ctx ends, the engine cancels them.
func (c *Client) Search(ctx context.Context, searches ...Search) ([]Result, error) {
	// A high pre_filter_shard_size saves the round that skips shards: the planner has done that.
	path := "/_msearch?pre_filter_shard_size=10000"
	if slices.ContainsFunc(searches, func(search Search) bool { return search.Gentle }) {
		path += "&max_concurrent_searches=1&max_concurrent_shard_requests=1"
	}
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	for _, search := range searches {
		header := Object{"index": search.Indices, "allow_partial_search_results": false}
		if search.NoCache {
			header["request_cache"] = false
		}
		if err := errors.Join(encoder.Encode(header), encoder.Encode(search.Body)); err != nil {
			return nil, err
		}
	}
	for attempt := 0; len(searches) > 0; attempt++ {
		reply, err := c.send(ctx, http.MethodPost, path, body.String())
		if err != nil {
			return nil, err
		}
		results, err := readResults(reply)
		if err = cmp.Or(err, whole(results, len(searches))); err == nil {
			return results, nil
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status < 500 || attempt+1 == searchTries || !pause(ctx, attempt) {
			return nil, unavailable(err)
		}
	}
	return nil, nil
}

// readResults reads the aggregations, which are nearly all of a reply, only once.
func readResults(text []byte) (results []Result, err error) {
	reply, err := fastjson.ParseBytes(text)
	for _, response := range reply.GetArray("responses") {
		result := Result{Aggregations: response.Get("aggregations")}
		response.Del("aggregations")
		err = cmp.Or(err, json.Unmarshal(response.MarshalTo(nil), &result))
		results = append(results, result)
	}
	return results, err
}

// Count reads a whole number, which the engine may write as a double. fastjson would misread 1.1063073E7.
func Count(value *fastjson.Value) (int64, error) {
	if value == nil {
		return 0, errors.New("the engine's answer lacks a count")
	}
	var buffer [32]byte
	n, err := strconv.ParseFloat(string(value.MarshalTo(buffer[:0])), 64)
	if err != nil || n > 1<<53 || n != math.Trunc(n) {
		return 0, fmt.Errorf("the engine gave %s for a count", value)
	}
	return int64(n), nil
}

func whole(results []Result, wanted int) error {
	if len(results) != wanted {
		return fmt.Errorf("it answered %d of %d searches", len(results), wanted)
	}
	for _, result := range results {
		switch {
		case result.Error != nil:
			result.Error.Status = result.Status
			return result.Error
		case result.TimedOut || result.TerminatedEarly:
			return errors.New("a search ended before it had read everything")
		case result.Shards.Total == 0 || result.Shards.Successful != result.Shards.Total:
			return fmt.Errorf("only %d of %d shards answered", result.Shards.Successful, result.Shards.Total)
		}
	}
	return nil
}
