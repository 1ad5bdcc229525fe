package main

import (
	"net/http"
	"sync/atomic"

	"byline/internal/testenv/faults"
)

// outages spoil what passes between a server and its search engine.
type outages struct{ refusing, losingReplies atomic.Bool }

func (o *outages) intercept(engine http.Handler, w http.ResponseWriter, r *http.Request) {
	switch {
	case o.refusing.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case o.losingReplies.Load():
		faults.LoseReply(engine, r)
	default:
		engine.ServeHTTP(w, r)
	}
}
