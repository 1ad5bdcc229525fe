package localengine

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// testHeapMB is small, because these engines run beside a whole test cluster.
const testHeapMB = 384

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dataDir string) *Engine {
	t.Helper()
	e, err := Start(t.Context(), Config{DataDir: dataDir, HeapMB: testHeapMB})
	check(t, err)
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

// status sends a request, and returns 0 if nothing answers.
func status(t *testing.T, method, url, body string) int {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func expect(t *testing.T, want int, method, url, body string) {
	t.Helper()
	if got := status(t, method, url, body); got != want {
		t.Fatalf("%s %s: got %d, want %d", method, url, got, want)
	}
}

func awaitRestart(t *testing.T, e *Engine, oldPID int) {
	t.Helper()
	deadline := time.Now().Add(startTimeout)
	for e.PID() == oldPID || e.node.Recovered(t.Context(), 1) != nil {
		if time.Now().After(deadline) {
			t.Fatal("the engine did not restart")
		}
		time.Sleep(watchEvery)
	}
}

// One story, because each start takes seconds.
func TestEngineLifeCycle(t *testing.T) {
	private := t.TempDir()
	check(t, os.Chmod(private, 0o700))
	dataDir := filepath.Join(private, "my data, für 100%")
	e := start(t, dataDir)
	url := e.URL()
	const document = "/notes/_doc/1"
	expect(t, http.StatusNotFound, http.MethodPut, url+document, "{}") // No index creates itself.
	expect(t, http.StatusOK, http.MethodPut, url+"/notes", "{}")
	expect(t, http.StatusCreated, http.MethodPut, url+document, "{}")

	t.Log("a second Byline on the same folder is refused")
	if _, err := Start(t.Context(), Config{DataDir: dataDir}); err == nil || !strings.Contains(err.Error(), "another Byline") {
		t.Fatalf("got %v", err)
	}

	t.Log("one on a copy of the supervisor's files gets its own engine")
	otherDir := t.TempDir()
	for _, name := range []string{"engine.json", "engine.pid"} {
		text, err := os.ReadFile(filepath.Join(dataDir, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(otherDir, name), text, 0o600))
	}
	other := start(t, otherDir)
	expect(t, http.StatusNotFound, http.MethodGet, other.URL()+document, "")
	check(t, other.Close())
	expect(t, 0, http.MethodGet, other.URL(), "")

	t.Log("a killed engine comes back with its data")
	pid := e.PID()
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitRestart(t, e, pid)
	expect(t, http.StatusOK, http.MethodGet, url+document, "")

	t.Log("the engine that a dead supervisor left is taken over")
	e.cancel()
	<-e.done
	check(t, e.lock.Close())
	pid = e.PID()
	e = start(t, dataDir)
	if e.PID() != pid || e.URL() != url {
		t.Fatalf("got pid %d at %s, want %d at %s", e.PID(), e.URL(), pid, url)
	}

	t.Log("an engine whose data is deleted comes back empty")
	check(t, os.Rename(filepath.Join(dataDir, "engine", "data"), filepath.Join(private, "deleted")))
	awaitRestart(t, e, pid)
	expect(t, http.StatusNotFound, http.MethodGet, url+document, "")
	expect(t, http.StatusOK, http.MethodPut, url+"/notes", "{}")
}

func TestAFailedStartSaysWhy(t *testing.T) {
	dataDir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dataDir, "engine"), 0o700))
	check(t, os.WriteFile(filepath.Join(dataDir, "engine", "data"), nil, 0o600)) // A file, where it needs a folder.
	_, err := Start(t.Context(), Config{DataDir: dataDir, HeapMB: testHeapMB})
	if err == nil || !strings.Contains(err.Error(), filepath.Join(dataDir, "engine", "data")) {
		t.Errorf("got %v", err)
	}
}

func TestNoInstallerSaysWhatToDo(t *testing.T) {
	for _, variable := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	_, err := Start(t.Context(), Config{DataDir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "install micromamba, or pass --search") {
		t.Errorf("got %v", err)
	}
}
