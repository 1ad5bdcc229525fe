package devcluster

import (
	"context"
	"embed"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"byline/internal/localengine/install"
)

//go:embed config
var config embed.FS

// quickJVM trades peak speed for a start that takes far less processor time: up to six JVMs start at once.
func quickJVM() []string { return []string{"-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"} }

// java is Java 17, the newest that Cassandra 5.0 runs on, with Maven.
type java struct {
	environment string
	log         *slog.Logger
}

func installJava(ctx context.Context, log *slog.Logger) (java, error) {
	environment, err := install.Once(ctx, log, "java-17", func(dir string) error {
		return install.Conda(ctx, dir, "openjdk=17", "maven=3.9")
	})
	return java{environment, log}, err
}

func (j java) home() string    { return install.JavaHome(j.environment) }
func (j java) command() string { return filepath.Join(j.home(), "bin", "java") }

// jars returns a folder with all that config/<name>.pom depends on.
func (j java) jars(ctx context.Context, name string) (string, error) {
	return install.Once(ctx, j.log, name+"-jars", func(dir string) error {
		pom, err := config.ReadFile("config/" + name + ".pom")
		if err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o644); err != nil {
			return err
		}
		maven := j.maven(ctx, "--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.7.0:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory=.", "-Dmdep.stripVersion")
		maven.Dir = dir
		return install.Run(maven)
	})
}

// maven prefers the machine's own, which knows the machine's mirrors and certificate authorities.
func (j java) maven(ctx context.Context, args ...string) *exec.Cmd {
	if own, err := exec.LookPath("mvn"); err == nil {
		return exec.CommandContext(ctx, own, args...)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(j.environment, "bin", "mvn"), args...)
	cmd.Env = append(os.Environ(), "JAVA_HOME="+j.home())
	return cmd
}
