package e2e

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"byline/internal/launch"
	"byline/internal/naive"
)

// One story with the real binary and its own engine, because each start of an engine takes seconds.
func TestCrashes(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		installation := must(launch.Build(t.Context(), t.TempDir()))(t)
		engine := installation.Engine()
		var server *launch.Server
		t.Cleanup(func() {
			if server != nil {
				server.Kill()
			}
			check(t, engine.Kill())
			if log, _ := os.ReadFile(installation.Log()); t.Failed() {
				t.Logf("the servers' log ends:\n%s", log[max(0, len(log)-6000):])
			}
		})
		serve := func() *naive.Client {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			server = must(installation.Serve(ctx, "--cache=false", "--engine-heap=512"))(t)
			return &naive.Client{URL: server.URL, Token: server.Token}
		}
		traffic := newTraffic(t, d, *serve())
		killServer := func() {
			time.Sleep(time.Duration(d.IntN(1000)) * time.Millisecond)
			traffic.server.Store(nil)
			server.Kill()
			traffic.server.Store(serve())
		}

		t.Log("kill -9 of the server, whose successor takes over the engine")
		pid := engine.PID()
		traffic.during(func() {
			for range 6 {
				killServer()
			}
		})
		if engine.PID() != pid {
			t.Errorf("engine %d was replaced by %d", pid, engine.PID())
		}

		t.Log("kill -9 of the engine")
		traffic.during(func() {
			time.Sleep(time.Duration(d.IntN(1000)) * time.Millisecond)
			check(t, syscall.Kill(livePID(t, engine.PID()), syscall.SIGKILL))
			traffic.awaitAcknowledgements(3)
			if _, err := traffic.server.Load().Ask(t.Context(), traffic.everything()); !isUnavailable(err) {
				t.Errorf("with no engine, a report should be unavailable: got %v", err)
			}
		})

		t.Log("the engine's data is deleted, and the server is killed in the recovery")
		traffic.during(func() {
			refused := traffic.refused.Load()
			check(t, installation.DeleteEngineData(t.Context()))
			traffic.awaitAcknowledgements(3)
			today := traffic.everything()
			today.From = today.To
			traffic.persist(t.Context(), func(client *naive.Client) error {
				_, err := client.Ask(t.Context(), today)
				return err
			})
			killServer()
			if traffic.refused.Load() == refused {
				t.Error("no report said that it was unavailable")
			}
		})

		check(t, server.Stop())
		if engine.Running() {
			t.Error("the server stopped, and left its engine running")
		}
	})
}

// livePID keeps a signal from going to process 0, which is the test's whole group.
func livePID(t *testing.T, pid int) int {
	t.Helper()
	if pid <= 1 {
		t.Fatal("the engine is not running")
	}
	return pid
}
