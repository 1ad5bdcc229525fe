package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"byline/internal/app"
	"byline/internal/client"
	"byline/internal/engine"
	"byline/internal/model"
	"byline/internal/naive"
)

// serveCmd is `byline serve` with a clock that its parent moves. It prints its URL, and then
// echoes each line of its input, which says how far the clock is ahead.
type serveCmd struct {
	app.Config
	Ahead       time.Duration
	MemoryCapMB uint64
}

func (c *serveCmd) Run(ctx context.Context) error {
	if c.MemoryCapMB > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: c.MemoryCapMB << 20, Max: c.MemoryCapMB << 20}); err != nil {
			return err
		}
	}
	var ahead atomic.Int64
	ahead.Store(int64(c.Ahead))
	c.Clock = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	running, err := app.Start(ctx, c.Config)
	if err != nil {
		return err
	}
	fmt.Println(running.URL)
	for lines := bufio.NewScanner(os.Stdin); err == nil && lines.Scan(); fmt.Println(lines.Text()) {
		var duration time.Duration
		duration, err = time.ParseDuration(lines.Text())
		ahead.Store(int64(duration))
	}
	return errors.Join(err, running.Close())
}

// server is a process of its own, so that its memory is measured apart from the naive count's.
type server struct {
	naive.Client
	dir, prefix string
	search      *engine.Client
	flags       []string
	ahead       time.Duration

	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
}

// startServer gives the server indices of its own on the search engine, which it reaches at through.
func startServer(search, through string, ahead time.Duration, flags ...string) (s *server, err error) {
	s = &server{prefix: "stress" + model.NewID() + "-", ahead: ahead}
	s.Token = model.NewID() + model.NewID() + model.NewID()
	if s.search, err = engine.New(engine.Config{URLs: []string{search}}); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "byline-stress-"); err != nil {
		return nil, err
	}
	s.flags = append(flags, "--data", s.dir, "--listen", "127.0.0.1:0", "--search", through, "--prefix", s.prefix, "--admin-token", s.Token)
	return s, s.start()
}

func (s *server) start() (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s.process = exec.Command(self, append([]string{"serve", "--ahead=" + s.ahead.String()}, s.flags...)...)
	s.process.Stderr = os.Stderr
	in, inErr := s.process.StdinPipe()
	out, outErr := s.process.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.process.Start()); err != nil {
		return err
	}
	s.in, s.out = in, bufio.NewReader(out)
	line, err := s.out.ReadString('\n')
	s.URL = strings.TrimSpace(line)
	return err
}

func (s *server) now() time.Time { return time.Now().Add(s.ahead) }

func (s *server) setClock(to time.Time) error {
	s.ahead = time.Until(to)
	fmt.Fprintln(s.in, s.ahead)
	_, err := s.out.ReadString('\n')
	return err
}

func (s *server) crashAndRestart() error {
	if err := s.process.Process.Kill(); err != nil {
		return err
	}
	_ = s.process.Wait() // says that it was killed
	return s.start()
}

// close stops the server, and deletes its data and its indices.
func (s *server) close() error {
	err := errors.Join(s.in.Close(), s.process.Wait(), os.RemoveAll(s.dir))
	names, listErr := s.indices(context.Background())
	for _, name := range names {
		err = errors.Join(err, s.search.Do(context.Background(), http.MethodDelete, "/"+name, nil, nil))
	}
	return errors.Join(err, listErr)
}

func (s *server) indices(ctx context.Context) ([]string, error) {
	var aliases map[string]any
	err := s.search.Do(ctx, http.MethodGet, "/"+s.prefix+"*/_alias", nil, &aliases)
	return slices.Sorted(maps.Keys(aliases)), err
}

// gauges returns the server's metrics by name and labels.
func (s *server) gauges(ctx context.Context) (map[string]float64, error) {
	body, err := client.New(s.URL, s.Token).Open(ctx, client.Request{Path: "/metrics"})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	gauges, lines := map[string]float64{}, bufio.NewScanner(body)
	for lines.Scan() {
		name, value, _ := strings.Cut(lines.Text(), " ")
		gauges[name], _ = strconv.ParseFloat(value, 64) // comments count as 0
	}
	return gauges, lines.Err()
}

// folderBytes returns the size of a folder in the data directory.
func (s *server) folderBytes(name string) (total float64, err error) {
	files, err := os.ReadDir(filepath.Join(s.dir, name))
	for _, file := range files {
		if info, err := file.Info(); err == nil { // else it was deleted meanwhile
			total += float64(info.Size())
		}
	}
	return total, err
}

// patiently repeats a call that the server refuses for now, as a good client does.
func patiently(ctx context.Context, call func() error) error {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		err := call()
		if status := statusOf(err); status != http.StatusServiceUnavailable && status != http.StatusTooManyRequests || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// statusOf returns the status of a refusal, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*naive.Refusal](err); ok {
		return refusal.Status
	}
	return 0
}
