// Package daemon runs a server that outlives the process that started it, and finds it again later.
//
// The server inherits a lock on its pid file. The kernel drops that lock when the server dies, so a pid read
// from a locked file is the server's, and never a recycled one.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"byline/internal/localengine/filelock"
)

const (
	// pollEvery is short beside the seconds that a Java server takes to start or stop.
	pollEvery = 100 * time.Millisecond
	// stopGrace lets a server flush. Its data survives the kill that follows.
	stopGrace = 20 * time.Second
	// killWait covers a process that is stuck in a write to a slow disk.
	killWait = time.Minute
)

// Daemon describes one server.
type Daemon struct {
	// Dir is the server's absolute working folder. Dir.pid and Dir.log lie beside it, so that they survive its deletion.
	Dir string
	// Args is the command line, and Env what it needs beyond a PATH and a locale. It inherits no secrets.
	Args, Env []string
	// Files are written under Dir before each start. A name that ends in a slash is a folder.
	Files map[string]string
	// RefusesRoot makes root run the server as nobody.
	RefusesRoot bool
}

// Log is the file that holds the output of the latest start.
func (d Daemon) Log() string { return d.Dir + ".log" }

func (d Daemon) pidFile() string { return d.Dir + ".pid" }

// Running reports whether the server is alive, whoever started it.
func (d Daemon) Running() bool { return filelock.Held(d.pidFile()) }

// PID is the server's process id, or 0 while it is down.
func (d Daemon) PID() int {
	if !d.Running() {
		return 0
	}
	text, _ := os.ReadFile(d.pidFile())
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Start launches the server unless it is running, and returns without waiting for it to answer.
func (d Daemon) Start(ctx context.Context) error {
	if d.Running() {
		return nil
	}
	if err := d.writeFiles(); err != nil {
		return err
	}
	// A new file, so that the last server's pid is never read under this one's lock.
	if err := os.RemoveAll(d.pidFile()); err != nil {
		return err
	}
	lock, err := filelock.Wait(ctx, d.pidFile())
	if err != nil {
		return err
	}
	defer lock.Close()
	log, err := os.OpenFile(d.Log(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// The child writes its own pid: we might be killed between starting it and doing so.
	cmd := exec.Command("/bin/sh", append([]string{"-c", `echo $$ >&3 && exec "$@"`, "sh"}, d.Args...)...)
	cmd.Dir = d.Dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"}, d.Env...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if d.RefusesRoot && os.Geteuid() == 0 {
		err = startAsNobody(cmd)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // Only reaps it: the lock tells of its death, and the log of the cause.
	return nil
}

func (d Daemon) writeFiles() error {
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.Dir) // The server owns this folder: follow no link out of it.
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range d.Files {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if !strings.HasSuffix(name, "/") {
			if err := root.WriteFile(name, []byte(text), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// Await returns once answers succeeds. If the server dies first, the error quotes the cause from its log.
func (d Daemon) Await(ctx context.Context, answers func(context.Context) error) error {
	for {
		if !d.Running() {
			return fmt.Errorf("%s stopped: %s (see %s)", filepath.Base(d.Dir), d.Cause(), d.Log())
		}
		err := answers(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s does not answer (see %s): %w", filepath.Base(d.Dir), d.Log(), err)
		case <-time.After(pollEvery):
		}
	}
}

// Stop asks the server to end, and kills it if it does not.
func (d Daemon) Stop() error {
	if d.end(syscall.SIGTERM, stopGrace) == nil {
		return nil
	}
	return d.Kill()
}

// Kill is kill -9. It returns once the server is gone.
func (d Daemon) Kill() error { return d.end(syscall.SIGKILL, killWait) }

// end signals the server's whole process group, since some launchers stay on as the server's parent.
func (d Daemon) end(signal syscall.Signal, patience time.Duration) error {
	signalled := false
	for deadline := time.Now().Add(patience); d.Running(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the process in %s is still running after %s", d.pidFile(), patience)
		}
		if pid := d.PID(); pid > 1 && !signalled {
			if err := syscall.Kill(-pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("signal the process in %s: %w", d.pidFile(), err)
			}
			signalled = true
		}
	}
	return nil
}
