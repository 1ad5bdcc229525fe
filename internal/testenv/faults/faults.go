// Package faults stands a proxy in front of a search engine, for tests and stress runs to spoil its answers.
package faults

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Proxy returns a server that is not started yet. It has intercept answer each request, with or without the engine.
func Proxy(engineURL string, intercept func(engine http.Handler, w http.ResponseWriter, r *http.Request)) (*httptest.Server, error) {
	target, err := url.Parse(engineURL)
	if err != nil {
		return nil, err
	}
	engine := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(engine, w, r) }))
	quiet := log.New(io.Discard, "", 0) // a killed server hangs up
	engine.ErrorLog, proxy.Config.ErrorLog = quiet, quiet
	return proxy, nil
}

// LoseReply has the engine carry out a request whose sender never hears.
func LoseReply(engine http.Handler, r *http.Request) {
	engine.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
