package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FileName is the name that a backup gets in its directory, once it is complete and durable.
const FileName = "byline.backup"

func skipParts(kind, []byte) error { return nil }

// Save checks the stream that open returns while it stores it in a directory, which must hold no backup yet.
func Save(dir string, open func() (io.ReadCloser, error)) (Summary, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Lstat(path); err == nil {
		return Summary{}, fmt.Errorf("%s holds a backup already: name a new directory", dir)
	}
	stream, err := open()
	if err != nil {
		return Summary{}, err
	}
	defer stream.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Summary{}, err
	}
	file, err := os.CreateTemp(dir, "incomplete-*")
	if err != nil {
		return Summary{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	summary, err := readStream(io.TeeReader(stream, file), skipParts)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return summary, fmt.Errorf("no backup was made: %w", err)
	}
	return summary, syncDir(dir)
}

func syncDir(dir string) error {
	entries, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}

// Verify reads the whole backup in a directory, and checks its checksums.
func Verify(dir string) (Summary, error) { return readDir(dir, skipParts) }

func readDir(dir string, visit func(kind, []byte) error) (Summary, error) {
	file, err := os.Open(filepath.Join(dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return Summary{}, fmt.Errorf("%s holds no complete backup: name a directory that `byline backup` finished", dir)
	}
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	summary, err := readStream(file, visit)
	if err != nil {
		err = fmt.Errorf("the backup in %s: %w", dir, err)
	}
	return summary, err
}
