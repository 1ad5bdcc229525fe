package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"byline/internal/apptest"
	"byline/internal/cli"
	"byline/internal/eventlog/logtest"
	"byline/internal/model"
	"byline/internal/naive"
	"byline/internal/store/storetest"
	"byline/internal/testenv"
)

const adminToken = "a-token-for-tests"

var must, eventually = storetest.Must, logtest.Eventually

// The test binary is also `byline serve`, which ends when its input is closed, so also if the test dies.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // an error closes it too
			stop()
		}()
		os.Exit(cli.Run(ctx, os.Args[1:], &cli.Console{Out: os.Stdout, Err: os.Stderr}))
	}
	m.Run()
}

// settings are the BYLINE_* variables that the nodes of an installation share.
type settings map[string]string

func embedded(tb testing.TB) settings {
	prefix := "test" + model.NewID() + "_"
	tb.Cleanup(func() { apptest.DeleteIndices(tb, prefix) })
	return settings{
		"SEARCH": strings.Join(testenv.Search(tb), ","), "PREFIX": prefix, "ADMIN_TOKEN": adminToken,
		"LISTEN": "127.0.0.1:0", "LOG_FORMAT": "json", "CRAWL": "false", "TIER_EVERY": "0",
	}
}

func clustered(tb testing.TB) settings {
	s := embedded(tb)
	s["KAFKA"], s["KAFKA_PREFIX"] = strings.Join(testenv.Kafka(tb), ","), testenv.KafkaPrefix(tb)
	s["CASSANDRA"], s["CASSANDRA_KEYSPACE"] = strings.Join(testenv.Cassandra(tb), ","), testenv.Keyspace(tb)
	return s
}

// node is a process of `byline serve`.
type node struct {
	tb    testing.TB
	roles string
	dir   string
	cmd   *exec.Cmd
	input io.Closer
	ended chan struct{}
}

// start does not wait for the node, so that several start at once.
func (s settings) start(tb testing.TB, roles string, flags ...string) *node {
	n := &node{tb: tb, roles: roles, dir: tb.TempDir(), ended: make(chan struct{})}
	self, err := os.Executable()
	must(tb, err)
	n.cmd = exec.Command(self, append([]string{"serve", "--roles", roles, "--data", n.dir}, flags...)...)
	for name, value := range s {
		n.cmd.Env = append(n.cmd.Env, "BYLINE_"+name+"="+value)
	}
	log, err := os.Create(filepath.Join(n.dir, "stderr"))
	must(tb, err)
	defer log.Close()
	n.cmd.Stderr = log
	n.input, err = n.cmd.StdinPipe()
	must(tb, err)
	must(tb, n.cmd.Start())
	go func() {
		defer close(n.ended)
		_ = n.cmd.Wait() // stop looks at the status
	}()
	tb.Cleanup(func() {
		if n.kill(); tb.Failed() {
			text := n.log()
			tb.Logf("the log of the %s %d ends:\n%s", roles, n.cmd.Process.Pid, text[max(0, len(text)-6000):])
		}
	})
	return n
}

func (n *node) log() []byte {
	text, err := os.ReadFile(filepath.Join(n.dir, "stderr"))
	must(n.tb, err)
	return text
}

// logged decodes the latest line with a message, and reports whether there is one. The node must be running.
func (n *node) logged(message string, into any) (found bool) {
	select {
	case <-n.ended:
		n.tb.Fatalf("the %s ended: %s", n.roles, n.cmd.ProcessState)
	default:
	}
	for line := range bytes.Lines(n.log()) {
		if bytes.Contains(line, []byte(`"msg":"`+message+`"`)) {
			found = json.Unmarshal(line, into) == nil
		}
	}
	return found
}

// client waits until the node serves.
func (n *node) client() naive.Client {
	var line struct{ URL string }
	eventually(n.tb, "the "+n.roles+" serves", func() bool { return n.logged("serving", &line) })
	return naive.Client{URL: line.URL, Token: adminToken}
}

// awaitShares waits until the workers have equal shares of all the partitions.
func awaitShares(workers ...*node) {
	eventually(workers[0].tb, "the workers share the partitions", func() bool {
		for _, worker := range workers {
			var share struct{ Partitions, Of int }
			if !worker.logged("took a share of the sites", &share) || share.Partitions*len(workers) != share.Of {
				return false
			}
		}
		return true
	})
}

func (n *node) signal(signal syscall.Signal) { must(n.tb, n.cmd.Process.Signal(signal)) }

func (n *node) kill() {
	_ = n.cmd.Process.Kill() // fails only if it has ended
	<-n.ended
}

func (n *node) stop() {
	must(n.tb, n.input.Close())
	if <-n.ended; !n.cmd.ProcessState.Success() {
		n.tb.Fatalf("the %s did not stop cleanly: %s", n.roles, n.cmd.ProcessState)
	}
}
