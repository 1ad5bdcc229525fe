// Package install keeps third-party programs in the user's cache folder, shared by all data directories and checkouts.
package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"byline/internal/localengine/filelock"
)

// ErrNoInstaller says that nothing on this machine can install from conda-forge.
var ErrNoInstaller = errors.New("none of micromamba, mamba and conda is on the PATH: install micromamba")

// quotedLines of a failed installer's output are enough to hold its reason.
const quotedLines = 12

// Once returns the cache's folder called name, first calling fill to create it unless an earlier call succeeded.
// Conda environments cannot be renamed into place, so a mark written last is what makes the install atomic.
func Once(ctx context.Context, log *slog.Logger, name string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	dir := filepath.Join(cache, "byline", name)
	mark := filepath.Join(dir, ".complete")
	if _, err := os.Stat(mark); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock, err := filelock.Wait(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(mark); err == nil {
		return dir, nil
	}
	log.Info("installing, once", "program", name, "into", dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	syscall.Sync() //nolint:errcheck,nolintlint // It returns an error on macOS alone. The files must reach the disk before the mark.
	return dir, os.WriteFile(mark, nil, 0o644)
}

// Conda creates an environment at dir that holds the given conda-forge packages.
func Conda(ctx context.Context, dir string, packages ...string) error {
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(installer); err == nil {
			args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
			return Run(exec.CommandContext(ctx, path, append(args, packages...)...))
		}
	}
	return ErrNoInstaller
}

// JavaHome is where the openjdk package lives in an environment.
func JavaHome(environment string) string {
	return filepath.Join(environment, "lib", "jvm")
}

// Run runs an installer, and quotes the end of its output if it fails.
func Run(cmd *exec.Cmd) error {
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.Join(lines[max(0, len(lines)-quotedLines):], "; "))
}
