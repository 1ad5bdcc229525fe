// Package localengine installs and supervises the OpenSearch that Byline uses when it is given no cluster.
//
// In the data directory, engine/ is the engine's own folder, and can be deleted at any time. The files
// beside it (engine.pid, engine.log, engine.lock, engine.json) are the supervisor's.
package localengine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/filelock"
	"byline/internal/localengine/install"
	"byline/internal/localengine/searchnode"
	"byline/internal/model"
)

const (
	// startTimeout allows for replaying the engine's write-ahead logs on a slow disk.
	startTimeout = 10 * time.Minute
	// watchEvery bounds how long a dead engine goes unnoticed.
	watchEvery = 250 * time.Millisecond
	// An engine that keeps dying is restarted ever more slowly, up to maxBackoff. One that ran that long starts afresh.
	minBackoff, maxBackoff = time.Second, 30 * time.Second
	// Below the least heap, bulk requests trip the circuit breaker. Above the most, the page cache is the better use.
	minHeapMB, maxHeapMB = 1024, 4096
)

// Config says where the engine lives.
type Config struct {
	DataDir string
	HeapMB  int // 0: a quarter of memory, between 1 and 4 GB
	Logger  *slog.Logger
}

// Engine is a running OpenSearch on loopback. It has no authentication: any local user can reach it.
type Engine struct {
	node    searchnode.Node
	process daemon.Daemon
	log     *slog.Logger
	lock    *os.File
	cancel  context.CancelFunc
	done    chan struct{}
}

// Start returns once the engine answers. The context bounds only that wait: the engine runs until Close.
func Start(ctx context.Context, config Config) (*Engine, error) {
	dir, err := filepath.Abs(filepath.Join(config.DataDir, "engine"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	lock, err := filelock.Try(dir + ".lock")
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("another Byline is using %s: stop it, or pass another --data", config.DataDir)
	} else if err != nil {
		return nil, err
	}
	e := &Engine{log: cmp.Or(config.Logger, slog.Default()), lock: lock, done: make(chan struct{})}
	err = e.prepare(ctx, dir, config.HeapMB)
	if err == nil {
		if err = e.launch(ctx); err != nil {
			err = errors.Join(err, e.process.Kill())
		}
	}
	if err != nil {
		lock.Close()
		if errors.Is(err, install.ErrNoInstaller) {
			err = fmt.Errorf("%w, or pass --search with the URL of an Elasticsearch or OpenSearch cluster", err)
		}
		return nil, fmt.Errorf("start the search engine: %w", err)
	}
	ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go e.supervise(ctx)
	return e, nil
}

// URL does not change when the engine restarts.
func (e *Engine) URL() string { return e.node.URL() }

// PID is the engine's process id, or 0 while it is down.
func (e *Engine) PID() int { return e.process.PID() }

// Close stops the engine and waits until it is gone.
func (e *Engine) Close() error {
	e.cancel()
	<-e.done
	// A second Close must not stop an engine that someone else has started here since.
	if _, err := e.lock.Stat(); errors.Is(err, os.ErrClosed) {
		return nil
	}
	return errors.Join(e.process.Stop(), e.lock.Close())
}

// launch starts the engine unless it is running, and waits for it.
func (e *Engine) launch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	began := time.Now()
	if err := e.process.Start(ctx); err != nil {
		return err
	}
	if err := e.process.Await(ctx, func(ctx context.Context) error { return e.node.Recovered(ctx, 1) }); err != nil {
		return err
	}
	e.log.Info("search engine is up", "url", e.URL(), "pid", e.PID(), "took", time.Since(began).Round(time.Millisecond))
	return nil
}

func (e *Engine) supervise(ctx context.Context) {
	defer close(e.done)
	var backoff time.Duration
	launched := time.Now()
	for model.Sleep(ctx, watchEvery) == nil {
		switch {
		case !e.process.Running():
			e.log.Warn("search engine stopped; restarting it", "cause", e.process.Cause())
		case e.dataDeleted():
			e.log.Warn("search engine's data was deleted; restarting it")
		default:
			continue
		}
		if time.Since(launched) > maxBackoff {
			backoff = 0
		}
		err := e.kill(e.process)
		if err == nil && model.Sleep(ctx, backoff) == nil {
			err = e.launch(ctx)
		}
		if err != nil && ctx.Err() == nil {
			e.log.Error("search engine did not restart", "error", errors.Join(err, e.process.Kill()))
		}
		launched, backoff = time.Now(), min(max(2*backoff, minBackoff), maxBackoff)
	}
}

// kill ends an engine. If its data was deleted, what it wrote since goes too: that can name shards which
// are gone, and which the next engine would wait for without end.
func (e *Engine) kill(process daemon.Daemon) error {
	if err := process.Kill(); err != nil || !e.dataDeleted() {
		return err
	}
	return os.RemoveAll(filepath.Join(e.node.Dir, "data", "nodes"))
}

// dataDeleted looks for the file that the engine creates only as it starts: a running engine recreates mere folders.
func (e *Engine) dataDeleted() bool {
	_, err := os.Stat(filepath.Join(e.node.Dir, "data", "nodes", "0", "node.lock"))
	return errors.Is(err, os.ErrNotExist)
}
