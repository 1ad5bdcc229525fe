package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"byline/ingest/exporter"
)

const standardInput = "-"

// inputFile is a file to import.
type inputFile struct {
	path  string
	bytes int64
	named bool // on the command line, and not just found in a folder
}

func (f inputFile) String() string {
	if f.path == standardInput {
		return "stdin"
	}
	return f.path
}

func (f inputFile) open(console *Console) (io.ReadCloser, error) {
	if f.path == standardInput {
		return io.NopCloser(console.In), nil
	}
	return os.Open(f.path)
}

// findFiles lists the named files, and those in the named folders that are not hidden.
func findFiles(paths []string) (files []inputFile, err error) {
	for _, path := range paths {
		if path == standardInput {
			files = append(files, inputFile{path: path, named: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		found := []inputFile{{path, info.Size(), true}}
		if info.IsDir() {
			if found, err = filesIn(path); err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	return files, nil
}

func filesIn(folder string) (files []inputFile, err error) {
	exportedSites := 0
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if filepath.Base(name) == exporter.ManifestName {
			if exportedSites++; exportedSites > 1 { // an export's lines do not name their site
				return errors.New("it holds the exports of several sites: import each site's folder, with its --site")
			}
		}
		hidden := name != "." && err == nil && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || err != nil:
			return err
		}
		path := filepath.Join(folder, name)
		info, err := os.Stat(path) // follows a link
		if err == nil && info.Mode().IsRegular() {
			files = append(files, inputFile{path: path, bytes: info.Size()})
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("it holds no files")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", folder, err)
	}
	return files, nil
}

// tally counts the bytes that are written to it.
type tally struct{ atomic.Int64 }

func (t *tally) Write(p []byte) (int, error) {
	t.Add(int64(len(p)))
	return len(p), nil
}
