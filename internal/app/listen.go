package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The files by which commands on this machine find the server.
const (
	urlFile        = "url"
	adminTokenFile = "admin-token"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 5 * time.Minute // the largest, at 1 Mbit/s
	idleTimeout   = 2 * time.Minute
	// Requests that are still running after this long, such as a sync or an export, are cut off.
	drainTimeout   = 10 * time.Second
	maxHeaderBytes = 256 << 10 // a thousand filter values
)

// listen takes the address first, so that a clash shows before the slow steps.
func (a *App) listen(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve on %s: choose another address with --listen: %w", a.Listen, errors.Unwrap(err))
	}
	address := listener.Addr().(*net.TCPAddr)
	host := address.IP
	if host.IsUnspecified() {
		host = net.IPv4(127, 0, 0, 1)
	}
	a.URL = "http://" + net.JoinHostPort(host.String(), strconv.Itoa(address.Port))

	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	var running inFlight
	server := &http.Server{
		Handler: running.counting(a.Router, a.Logger), BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // its lines hold clients' addresses
	}
	a.Go(func(context.Context) {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.fail(err)
		}
	})
	a.drain = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		_ = server.Shutdown(ctx) // fails only by running out of time
		cutOff()
		server.Close()
		listener.Close()
		running.Lock() // the store must outlive every handler
		return nil
	}
	return nil
}

// inFlight is read-locked by each request.
type inFlight struct{ sync.RWMutex }

func (f *inFlight) counting(next http.Handler, logger *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !f.TryRLock() {
			panic(http.ErrAbortHandler)
		}
		defer f.RUnlock()
		defer func() {
			cause := recover()
			if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
				logger.Error("a request failed on a bug", "cause", cause, "stack", string(debug.Stack()))
			}
			if cause != nil {
				panic(cause)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// findAdminToken makes a token on first start, unless one is given.
func (a *App) findAdminToken() error {
	path := filepath.Join(a.Data, adminTokenFile)
	if a.AdminToken != "" {
		return os.RemoveAll(path)
	}
	text, err := os.ReadFile(path)
	if a.AdminToken = strings.TrimSpace(string(text)); a.AdminToken != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	a.AdminToken = rand.Text()
	return os.WriteFile(path, []byte(a.AdminToken+"\n"), 0o600)
}

func (a *App) announce() error {
	a.Logger.Info("serving", "url", a.URL, "data", a.Data)
	path := filepath.Join(a.Data, urlFile)
	a.onClose(func() error { return os.RemoveAll(path) }) // or commands would send the token to whoever has the port next
	return os.WriteFile(path, []byte(a.URL+"\n"), 0o600)
}
