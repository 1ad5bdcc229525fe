package daemon

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// script starts a shell script as a daemon, below a folder that only the current user can enter.
func script(t *testing.T, text string) Daemon {
	t.Helper()
	private := t.TempDir()
	check(t, os.Chmod(private, 0o700))
	d := Daemon{Dir: filepath.Join(private, "a server"), Args: []string{"/bin/sh", "-c", text}, RefusesRoot: true}
	check(t, d.Start(t.Context()))
	t.Cleanup(func() { check(t, d.Kill()) })
	return d
}

func TestARecycledPIDIsNotKilled(t *testing.T) {
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(t, bystander.Start())
	d := Daemon{Dir: filepath.Join(t.TempDir(), "server")}
	check(t, os.WriteFile(d.pidFile(), []byte(strconv.Itoa(bystander.Process.Pid)), 0o600))
	if d.Running() || d.PID() != 0 {
		t.Error("a stale pid file passes for a running server")
	}
	check(t, d.Kill())
	check(t, bystander.Process.Signal(syscall.SIGTERM))
	if err := bystander.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("the bystander ended with %v, not by this test's signal", err)
	}
}

func TestTheServerIsNotRootAndHasNoSecrets(t *testing.T) {
	t.Setenv("BYLINE_ADMIN_TOKEN", "secret")
	d := script(t, `echo "$(id -u) $BYLINE_ADMIN_TOKEN" > "$PWD/partial" && mv partial report && exec sleep 600`)
	var report []byte
	check(t, d.Await(t.Context(), func(context.Context) (err error) {
		report, err = os.ReadFile(filepath.Join(d.Dir, "report"))
		return err
	}))
	if fields := strings.Fields(string(report)); len(fields) != 1 || fields[0] == "0" {
		t.Errorf("user and token: %q", report)
	}
	info, err := os.Stat(filepath.Dir(d.Dir))
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the folder above became %v", info.Mode())
	}

	pid := d.PID()
	check(t, d.Start(t.Context()))
	if pid == 0 || d.PID() != pid {
		t.Errorf("a second Start changed the pid from %d to %d", pid, d.PID())
	}
	check(t, d.Stop())
	if d.Running() {
		t.Error("it runs after Stop")
	}
}

func TestAFailedStartQuotesItsCause(t *testing.T) {
	d := script(t, `printf 'starting\nCaused by: java.net.BindException: Address in use\n\tat Net.bind\nbye\n'`)
	err := d.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "Address in use (see "+d.Log()) {
		t.Errorf("got %v", err)
	}
}
