package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// faultyProxy stands between a server and its search engine.
type faultyProxy struct {
	*httptest.Server
	refusing, losingReplies atomic.Bool
}

func newFaultyProxy(search string) (*faultyProxy, error) {
	target, err := url.Parse(search)
	if err != nil {
		return nil, err
	}
	forward, proxy := httputil.NewSingleHostReverseProxy(target), &faultyProxy{}
	forward.ErrorLog = log.New(io.Discard, "", 0) // a killed server hangs up
	proxy.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case proxy.refusing.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case proxy.losingReplies.Load():
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	return proxy, nil
}
