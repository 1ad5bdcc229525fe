package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"byline/internal/testenv"
	"byline/internal/testenv/faults"
)

// loseReplies is a fault beside the statuses: the engine stores a bulk, and its writer never hears.
const loseReplies = -1

// bulkProxy stands in front of the engine.
type bulkProxy struct {
	*httptest.Server
	// fault is 0, loseReplies, or the status with which the later half of each bulk's items is refused.
	fault  atomic.Int64
	struck atomic.Int64
}

func newBulkProxy(tb testing.TB) *bulkProxy {
	p := &bulkProxy{}
	var err error
	p.Server, err = faults.Proxy(testenv.Search(tb)[0], p.intercept)
	must(tb, err)
	p.Start()
	tb.Cleanup(p.Close)
	return p
}

func (p *bulkProxy) intercept(engine http.Handler, w http.ResponseWriter, r *http.Request) {
	fault := p.fault.Load()
	if fault == 0 || !strings.HasSuffix(r.URL.Path, "/_bulk") {
		engine.ServeHTTP(w, r)
		return
	}
	defer p.struck.Add(1)
	if fault == loseReplies {
		faults.LoseReply(engine, r)
	}
	refuseHalf(engine, w, r, fault)
}

func refuseHalf(engine http.Handler, w http.ResponseWriter, r *http.Request, status int64) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	var starts []int
	at := 0
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte(`{"index"`)) || bytes.HasPrefix(line, []byte(`{"delete"`)) {
			starts = append(starts, at)
		}
		at += len(line)
	}
	var reply struct {
		Errors bool              `json:"errors"`
		Items  []json.RawMessage `json:"items"`
	}
	if passed := body[:starts[len(starts)/2]]; len(passed) > 0 {
		answer := httptest.NewRecorder()
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(passed)), int64(len(passed))
		r.Header.Del("Accept-Encoding")
		if engine.ServeHTTP(answer, r); answer.Code != http.StatusOK || json.Unmarshal(answer.Body.Bytes(), &reply) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	cause := map[int64]string{http.StatusTooManyRequests: "es_rejected_execution_exception", http.StatusForbidden: "cluster_block_exception"}[status]
	for reply.Errors = true; len(reply.Items) < len(starts); {
		reply.Items = append(reply.Items, fmt.Appendf(nil, `{"index":{"status":%d,"error":{"type":%q,"reason":"refused"}}}`, status, cause))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // fails only if the worker has gone
}
