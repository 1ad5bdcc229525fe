package devcluster

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"byline/internal/localengine/daemon"
)

const cassandraVersion = "5.0.9"

// cassandraConfig syncs before it acknowledges, as a lone node must. Its time-outs allow for a busy machine.
const cassandraConfig = `cluster_name: byline
num_tokens: 1
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
commitlog_sync: batch
auto_snapshot: false
listen_address: 127.0.0.1
rpc_address: 127.0.0.1
native_transport_port: %[1]d
storage_port: %[2]d
request_timeout: 20s
read_request_timeout: 20s
range_request_timeout: 20s
write_request_timeout: 20s
cas_contention_timeout: 10s
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:%[2]d"
`

// The parts of the JDK that Cassandra reaches into.
const (
	cassandraExports = `java.base/jdk.internal.misc java.base/java.lang.ref java.sql/java.sql jdk.unsupported/sun.misc
		java.rmi/sun.rmi.registry java.rmi/sun.rmi.server java.management/com.sun.jmx.remote.security
		java.management.rmi/com.sun.jmx.remote.internal.rmi`
	cassandraOpens = `java.base/java.io java.base/java.nio java.base/java.util java.base/java.lang
		java.base/java.lang.module java.base/java.lang.reflect java.base/sun.nio.ch java.base/jdk.internal.loader
		java.base/jdk.internal.math java.base/jdk.internal.module java.base/jdk.internal.ref
		java.base/jdk.internal.reflect java.base/jdk.internal.util.jar jdk.management/com.sun.management.internal`
)

func (j java) cassandra(ctx context.Context, dir string, port, storagePort int) (Server, error) {
	jars, err := j.jars(ctx, "cassandra-"+cassandraVersion)
	if err != nil {
		return Server{}, err
	}
	logConfig, err := config.ReadFile("config/logback.xml")
	if err != nil {
		return Server{}, err
	}
	args := append([]string{j.command()}, quickJVM()...)
	for name := range strings.FieldsSeq(cassandraExports) {
		args = append(args, "--add-exports="+name+"=ALL-UNNAMED")
	}
	for name := range strings.FieldsSeq(cassandraOpens) {
		args = append(args, "--add-opens="+name+"=ALL-UNNAMED")
	}
	configURL := url.URL{Scheme: "file", Path: filepath.Join(dir, "cassandra.yaml")}
	args = append(args, "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-javaagent:"+filepath.Join(jars, "jamm.jar"),
		"-Djdk.attach.allowAttachSelf=true", "-Dio.netty.tryReflectionSetAccessible=true",
		"-Dcassandra-foreground=true", "-Dcassandra.skip_wait_for_gossip_to_settle=0",
		"-Dcassandra.config="+configURL.String(), "-Dcassandra.storagedir="+dir, "-Dlogback.configurationFile=logback.xml",
		"-cp", filepath.Join(jars, "*"), "org.apache.cassandra.service.CassandraDaemon")
	return Server{
		Address: daemon.Loopback(port),
		// An OPTIONS request, protocol 4.
		Greeting: []byte{4, 0, 0, 0, 5, 0, 0, 0, 0},
		Process: daemon.Daemon{Dir: dir, Args: args, Files: map[string]string{
			"cassandra.yaml": fmt.Sprintf(cassandraConfig, port, storagePort),
			"logback.xml":    string(logConfig),
		}},
	}, nil
}
