package devcluster

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"byline/internal/localengine/daemon"
)

const kafkaVersion = "4.3.1"

// kafkaSettings are the ones that docker-compose.yml shares.
func kafkaSettings() map[string]string {
	return map[string]string{
		"node.id":                                  "1",
		"process.roles":                            "broker,controller",
		"controller.listener.names":                "CONTROLLER",
		"listener.security.protocol.map":           "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"auto.create.topics.enable":                "false",
		"group.initial.rebalance.delay.ms":         "0",
		"log.flush.interval.messages":              "1", // A lone broker has no replica to survive a power cut.
		"offsets.topic.replication.factor":         "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
	}
}

func (j java) kafka(ctx context.Context, dir string, port, controllerPort int) (Server, error) {
	jars, err := j.jars(ctx, "kafka-"+kafkaVersion)
	if err != nil {
		return Server{}, err
	}
	address, controller := daemon.Loopback(port), daemon.Loopback(controllerPort)
	settings := kafkaSettings()
	maps.Copy(settings, map[string]string{
		"listeners":                "PLAINTEXT://" + address + ",CONTROLLER://" + controller,
		"controller.quorum.voters": "1@" + controller,
		"log.dirs":                 "data",
		// Tests want groups that form quickly, and members that time out quickly.
		"offsets.topic.num.partitions": "4",
		"group.min.session.timeout.ms": "1000",
	})
	var properties strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&properties, "%s=%s\n", key, value)
	}
	// The script gets the Java command as its arguments. A lone broker's cluster id can be any 16 bytes.
	const script = `[ -e data/meta.properties ] ||
		"$@" kafka.tools.StorageTool format --cluster-id YnlsaW5lLWRldi1rYWZrYQ --config server.properties &&
		exec "$@" kafka.Kafka server.properties`
	return Server{
		Address: address,
		// An ApiVersions request, version 0.
		Greeting: []byte{0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0, 0},
		Process: daemon.Daemon{
			Dir: dir,
			Args: slices.Concat([]string{"/bin/sh", "-c", script, "sh", j.command()}, quickJVM(),
				[]string{"-XX:+UseSerialGC", "-Xmx512m", "-cp", filepath.Join(jars, "*")}),
			Files: map[string]string{"server.properties": properties.String()},
		},
	}, nil
}
