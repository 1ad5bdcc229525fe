package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// searchEngine is Byline's own engine, reached directly.
type searchEngine struct{ url string }

// call sends a body as it is if that is bytes, and otherwise as JSON.
func (e searchEngine) call(ctx context.Context, method, path string, body, answer any) (err error) {
	sent, encoded := body.([]byte)
	if !encoded && body != nil {
		if sent, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, e.url+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, received)
	case err == nil && answer != nil:
		return json.Unmarshal(received, answer)
	}
	return err
}

// indices returns the size of each index.
func (e searchEngine) indices(ctx context.Context) (map[string]int64, error) {
	var listed []struct {
		Index string
		Size  int64 `json:"store.size,string"`
	}
	err := e.call(ctx, http.MethodGet, "/_cat/indices?format=json&bytes=b&h=index,store.size", nil, &listed)
	sizes := map[string]int64{}
	for _, index := range listed {
		sizes[index.Index] = index.Size
	}
	return sizes, err
}

// settle waits until no merge takes time from what is measured next, and has merged segments released.
func (e searchEngine) settle(ctx context.Context) error {
	for {
		var stats struct {
			All struct {
				Total struct{ Merges struct{ Current int } }
			} `json:"_all"`
		}
		err := cmp.Or(
			e.call(ctx, http.MethodPost, "/_refresh", nil, nil),
			e.call(ctx, http.MethodGet, "/_stats/merge?level=cluster", nil, &stats),
		)
		if err != nil || stats.All.Total.Merges.Current == 0 {
			return cmp.Or(err, e.call(ctx, http.MethodPost, "/_flush", nil, nil))
		}
		time.Sleep(time.Second)
	}
}

// remove deletes an index if it exists.
func (e searchEngine) remove(ctx context.Context, index string) error {
	return e.call(ctx, http.MethodDelete, "/"+index+"?ignore_unavailable=true", nil, nil)
}
