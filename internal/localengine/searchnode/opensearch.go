package searchnode

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/install"
)

// OpenSearchVersion is the version that Byline runs when it is given no cluster.
const OpenSearchVersion = "3.5.0"

// jdk is the one long-term release that both OpenSearch 2.19 and 3.5 run on.
const jdk = "openjdk=21"

//go:embed log4j2.properties
var logConfig string

// OpenSearch installs that version if need be, and describes how to run the node on it.
func (n Node) OpenSearch(ctx context.Context, log *slog.Logger, version string) (daemon.Daemon, error) {
	environment, err := install.Once(ctx, log, "opensearch-"+version, func(dir string) error {
		if err := install.Conda(ctx, dir, "opensearch="+version, jdk); err != nil {
			return err
		}
		return trim(openSearchHome(dir))
	})
	if err != nil {
		return daemon.Daemon{}, err
	}
	config, err := n.Config(map[string]any{
		// The rewrite makes some date histograms fail on large segments.
		"search.max_aggregation_rewrite_filters": 0,
		// Two cores would get one, and live events would wait for a large build's refresh.
		"thread_pool.refresh.max": max(4, runtime.NumCPU()/2),
	})
	return daemon.Daemon{
		Dir:         n.Dir,
		Args:        n.command(environment, version),
		Files:       map[string]string{"config/opensearch.yml": config, "config/log4j2.properties": logConfig, "logs/": "", "tmp/": ""},
		RefusesRoot: true,
	}, err
}

func openSearchHome(environment string) string {
	return filepath.Join(environment, "libexec", "opensearch")
}

// trim removes the modules that Byline has no use for: each one slows every start.
func trim(home string) error {
	kept := []string{
		"analysis-common", "lang-painless", "mapper-extras", "opensearch-dashboards", "percolator", "reindex", "transport-netty4",
	}
	modules, err := os.ReadDir(filepath.Join(home, "modules"))
	if err != nil {
		return err
	}
	for _, module := range modules {
		if !slices.Contains(kept, module.Name()) {
			if err := os.RemoveAll(filepath.Join(home, "modules", module.Name())); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(filepath.Join(home, "plugins"), 0o755)
}

// command calls Java directly. The engine's own script starts several other JVMs first, and splits paths at spaces.
func (n Node) command(environment, version string) []string {
	home := openSearchHome(environment)
	args := []string{
		filepath.Join(install.JavaHome(environment), "bin", "java"),
		fmt.Sprintf("-Xms%dm", n.HeapMB), fmt.Sprintf("-Xmx%dm", n.HeapMB), fmt.Sprintf("-XX:MaxDirectMemorySize=%dm", n.HeapMB/2),
		// The memory circuit breaker can ask only G1 to collect before it refuses a request.
		"-XX:+UseG1GC", "-XX:G1ReservePercent=25", "-XX:InitiatingHeapOccupancyPercent=30",
		"-XX:+ExitOnOutOfMemoryError", "-XX:-UsePerfData", "-XX:ErrorFile=logs/crash.log", "-Xss1m",
		"-Djava.awt.headless=true", "-Djava.locale.providers=SPI,CLDR", "-Djna.nosys=true",
		"-Dio.netty.noUnsafe=true", "-Dio.netty.noKeySetOptimization=true",
		"-Dio.netty.recycler.maxCapacityPerThread=0", "-Dio.netty.allocator.numDirectArenas=0",
		"-Dlog4j.shutdownHookEnabled=false", "-Dlog4j2.disable.jmx=true",
		"-Dorg.apache.lucene.store.MMapDirectory.sharedArenaMaxPermits=1",
		"-Djava.io.tmpdir=" + filepath.Join(n.Dir, "tmp"),
		"-Dopensearch.path.home=" + home,
		"-Dopensearch.path.conf=" + filepath.Join(n.Dir, "config"),
		"-Dopensearch.distribution.type=tar",
	}
	if runtime.GOOS == "linux" { // Java refuses the flag elsewhere
		args = append(args, "-XX:+UseTransparentHugePages")
	}
	// The engine's sandbox, which confines it to its own folders.
	if strings.HasPrefix(version, "2.") {
		args = append(args, "-Djava.security.manager=allow")
	} else {
		args = append(args, "-javaagent:"+filepath.Join(home, "agent", "opensearch-agent.jar"))
	}
	return slices.Concat(args, n.JVMFlags, []string{"-cp", filepath.Join(home, "lib", "*"), "org.opensearch.bootstrap.OpenSearch"})
}
