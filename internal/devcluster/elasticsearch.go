package devcluster

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"byline/internal/localengine/daemon"
	"byline/internal/localengine/install"
	"byline/internal/localengine/searchnode"
)

// consoleLog sends Elasticsearch's log to the daemon's log file.
const consoleLog = `appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{ISO8601} %p %c{1} %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
`

// elasticsearch runs the node on the distribution that Elastic publishes for plugin tests:
// the real server, with few of its modules.
func elasticsearch(ctx context.Context, log *slog.Logger, engine string, node searchnode.Node) (daemon.Daemon, error) {
	j, err := installJava(ctx, log)
	if err != nil {
		return daemon.Daemon{}, err
	}
	jars, err := j.jars(ctx, engine)
	if err != nil {
		return daemon.Daemon{}, err
	}
	home, err := install.Once(ctx, log, engine, func(home string) error { return unpackElasticsearch(jars, engine, home) })
	if err != nil {
		return daemon.Daemon{}, err
	}
	settings, err := node.Config(map[string]any{"xpack.security.enabled": false})
	return daemon.Daemon{
		Dir:  node.Dir,
		Args: []string{"bash", filepath.Join(home, "bin", "elasticsearch")},
		Env: []string{
			"ES_JAVA_HOME=" + j.home(), "ES_PATH_CONF=" + filepath.Join(node.Dir, "config"), "ES_TMPDIR=" + filepath.Join(node.Dir, "tmp"),
		},
		Files: map[string]string{
			"config/elasticsearch.yml": settings,
			"config/log4j2.properties": consoleLog,
			"config/jvm.options":       fmt.Sprintf("-Xms%[1]dm\n-Xmx%[1]dm\n-XX:+UseG1GC\n%s\n", node.HeapMB, strings.Join(node.JVMFlags, "\n")),
			"logs/":                    "",
			"tmp/":                     "",
		},
		RefusesRoot: true,
	}, err
}

func unpackElasticsearch(jars, engine, home string) error {
	archive, err := zip.OpenReader(filepath.Join(jars, "elasticsearch.zip"))
	if err != nil {
		return err
	}
	defer archive.Close()
	files, err := fs.Sub(archive, engine)
	if err != nil {
		return err
	}
	if err := os.CopyFS(home, files); err != nil {
		return err
	}
	if version := strings.TrimPrefix(engine, "elasticsearch-"); strings.HasPrefix(version, "7.") {
		return addModules(jars, version, home)
	}
	return nil
}

// addModules builds two modules from their jars, which Elastic published only until version 8.
func addModules(jars, version, home string) error {
	for _, module := range []struct{ name, class, jars string }{
		{"percolator", "org.elasticsearch.percolator.PercolatorPlugin", "percolator-client"},
		{"reindex", "org.elasticsearch.reindex.ReindexPlugin", "reindex-client elasticsearch-rest-client elasticsearch-ssl-config " +
			"httpasyncclient httpclient httpcore httpcore-nio commons-codec commons-logging"},
	} {
		dir := filepath.Join(home, "modules", module.name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		for jar := range strings.FieldsSeq(module.jars) {
			if err := os.Link(filepath.Join(jars, jar+".jar"), filepath.Join(dir, jar+".jar")); err != nil {
				return err
			}
		}
		descriptor := fmt.Sprintf("name=%[1]s\ndescription=%[1]s\nclassname=%[2]s\nversion=%[3]s\nelasticsearch.version=%[3]s\njava.version=1.8\n",
			module.name, module.class, version)
		if err := os.WriteFile(filepath.Join(dir, "plugin-descriptor.properties"), []byte(descriptor), 0o644); err != nil {
			return err
		}
	}
	return nil
}
