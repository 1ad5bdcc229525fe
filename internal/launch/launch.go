// Package launch builds the byline binary and runs it as a user would, for the crash tests and the benchmark.
package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"byline/internal/localengine/daemon"
)

const pollEvery = 50 * time.Millisecond

// Installation is a binary and its data directory.
type Installation struct{ Binary, Data string }

// Build compiles the checkout's command into dir, beside a data directory.
func Build(ctx context.Context, dir string) (Installation, error) {
	i := Installation{Binary: filepath.Join(dir, "byline"), Data: filepath.Join(dir, "data")}
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", i.Binary, "byline/cmd/byline").CombinedOutput(); err != nil {
		return i, fmt.Errorf("build byline: %w: %s", err, output)
	}
	return i, nil
}

// Command returns a byline command on this data directory, which no BYLINE_* variable can point elsewhere.
func (i Installation) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, i.Binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "BYLINE_") })
	cmd.Env = append(cmd.Env, "BYLINE_DATA="+i.Data)
	return cmd
}

// Log is the file that collects the output of every server.
func (i Installation) Log() string { return i.Data + ".log" }

// Engine is the search engine that the server supervises.
func (i Installation) Engine() daemon.Daemon {
	return daemon.Daemon{Dir: filepath.Join(i.Data, "engine")}
}

// EngineURL returns where that engine listens.
func (i Installation) EngineURL() (string, error) {
	var last struct{ Port int }
	text, err := os.ReadFile(i.Engine().Dir + ".json")
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	return "http://" + daemon.Loopback(last.Port), err
}

// DeleteEngineData takes the data from under a supervised engine, and returns once that engine is gone.
func (i Installation) DeleteEngineData(ctx context.Context) error {
	engine := i.Engine()
	pid, deleted := engine.PID(), filepath.Join(i.Data, "deleted")
	err := os.Rename(filepath.Join(engine.Dir, "data"), deleted) // at one stroke, as the engine goes on writing
	for ; err == nil && engine.PID() == pid; time.Sleep(pollEvery) {
		err = ctx.Err()
	}
	return errors.Join(err, os.RemoveAll(deleted))
}

// Server is a running `byline serve`.
type Server struct {
	URL, Token string
	process    *os.Process
	ended      chan struct{}
	exit       error
}

// Serve starts a server on a free port, and returns once it is ready.
func (i Installation) Serve(ctx context.Context, flags ...string) (*Server, error) {
	log, err := os.OpenFile(i.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// The last server's port may be anyone's by now.
	if err := os.RemoveAll(filepath.Join(i.Data, "url")); err != nil {
		return nil, err
	}
	cmd := i.Command(context.WithoutCancel(ctx), append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{process: cmd.Process, ended: make(chan struct{})}
	go func() {
		s.exit = cmd.Wait()
		close(s.ended)
	}()
	for {
		if s.URL, s.Token = i.line("url"), i.line("admin-token"); s.URL != "" && s.Token != "" && s.ready(ctx) {
			return s, nil
		}
		select {
		case <-s.ended:
			return nil, fmt.Errorf("the server ended (%w): see %s", s.exit, i.Log())
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), s.Stop())
		case <-time.After(pollEvery):
		}
	}
}

// line is empty until the server has written the file.
func (i Installation) line(name string) string {
	text, _ := os.ReadFile(filepath.Join(i.Data, name))
	return strings.TrimSpace(string(text))
}

func (s *Server) ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// PID is the server's process id.
func (s *Server) PID() int { return s.process.Pid }

// Kill is kill -9, which leaves the engine running. It returns once the server is gone.
func (s *Server) Kill() {
	_ = s.process.Kill() // fails only if it has ended
	<-s.ended
}

// Stop asks the server to end, and returns how it did.
func (s *Server) Stop() error {
	_ = s.process.Signal(syscall.SIGTERM) // fails only if it has ended
	<-s.ended
	return s.exit
}
