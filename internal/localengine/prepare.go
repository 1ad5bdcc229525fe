package localengine

import (
	"context"
	"encoding/json"
	"os"
	"reflect"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/searchnode"
)

// lastLaunch is kept in engine.json, for the next Byline on this data directory.
type lastLaunch struct {
	Port    int
	Process daemon.Daemon
}

// prepare installs the engine and decides how to run it. An engine that a killed Byline left
// running is kept if it is the very one that we would start, and is stopped otherwise.
func (e *Engine) prepare(ctx context.Context, dir string, heapMB int) error {
	if heapMB == 0 {
		memory, err := memoryBytes()
		if err != nil {
			return err
		}
		heapMB = min(max(int(memory>>20)/4, minHeapMB), maxHeapMB)
	}
	var last lastLaunch
	if text, err := os.ReadFile(dir + ".json"); err != nil || json.Unmarshal(text, &last) != nil {
		last = lastLaunch{} // It only saves a restart.
	}
	leftover := daemon.Daemon{Dir: dir}
	port := last.Port
	if port == 0 || !leftover.Running() && !daemon.PortIsFree(port) {
		ports, err := daemon.FreePorts(1)
		if err != nil {
			return err
		}
		port = ports[0]
	}
	e.node = searchnode.Node{
		Dir: dir, Cluster: searchnode.ClusterName(dir), Port: port, HeapMB: heapMB,
		Settings: map[string]any{"discovery.type": "single-node", "transport.port": 0},
	}
	var err error
	if e.process, err = e.node.OpenSearch(ctx, e.log, searchnode.OpenSearchVersion); err != nil {
		return err
	}
	if !reflect.DeepEqual(e.process, last.Process) || e.dataDeleted() || e.node.Answers(ctx) != nil {
		if err := e.kill(leftover); err != nil {
			return err
		}
	}
	text, err := json.Marshal(lastLaunch{port, e.process})
	if err != nil {
		return err
	}
	return os.WriteFile(dir+".json", text, 0o600)
}
