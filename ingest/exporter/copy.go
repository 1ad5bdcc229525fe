package exporter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	// ManifestName is hidden, so that an import of the folder passes it by.
	ManifestName = ".export.json"
	pagesName    = "pages.jsonl.gz"
)

// Destination is a folder or a bucket. Names have slashes.
type Destination interface {
	// Put replaces a file atomically.
	Put(ctx context.Context, name string, content io.Reader, size int64) error
	// Get fails with fs.ErrNotExist for a file that is absent.
	Get(ctx context.Context, name string) ([]byte, error)
	// Remove succeeds for a file that is absent.
	Remove(ctx context.Context, name string) error
}

// Download returns a gzipped export.
type Download func(context.Context, Selection) (io.ReadCloser, error)

// Copy brings a destination up to date with a site: a gzipped file for each UTC day, and one of page metadata.
type Copy struct {
	To       Destination
	Download Download
	// First and Last are the UTC dates to look at. Either may be empty.
	First, Last string
}

// Changes counts a copy's days.
type Changes struct {
	Written   int `json:"written"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
}

// Update writes the days that have changed since the last call, and removes those whose events were all erased.
// Days that are past the customer's retention stay. The manifest follows each file, so a broken run resumes.
func (c *Copy) Update(ctx context.Context, listing Listing) (changes Changes, err error) {
	held, err := c.manifest(ctx, listing)
	if err != nil {
		return changes, err
	}
	days := maps.Clone(held.Days)
	maps.Copy(days, listing.Days)
	for _, day := range slices.Sorted(maps.Keys(days)) {
		revision, exists := listing.Days[day]
		switch {
		case day < max(c.First, listing.KeptFrom) || c.Last != "" && day > c.Last || !exists && day < held.KeptFrom:
			continue
		case exists && held.Days[day] == revision:
			changes.Unchanged++
			continue
		}
		written, err := c.updateDay(ctx, listing.Site, day)
		if err != nil {
			return changes, fmt.Errorf("%s: %w", day, err)
		}
		if _, had := held.Days[day]; written {
			held.Days[day] = revision
			changes.Written++
		} else if had {
			delete(held.Days, day)
			changes.Removed++
		}
		if err := c.saveManifest(ctx, held); err != nil {
			return changes, err
		}
	}
	_, err = c.updateFile(ctx, path.Join(listing.Site, pagesName), Selection{Part: Pages})
	return changes, err
}

func (c *Copy) manifest(ctx context.Context, listing Listing) (Listing, error) {
	name := path.Join(listing.Site, ManifestName)
	held := Listing{Site: listing.Site, Archive: listing.Archive, Days: map[string]int64{}}
	text, err := c.To.Get(ctx, name)
	if err == nil {
		err = json.Unmarshal(text, &held)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return held, fmt.Errorf("cannot read %s: %w", name, err)
	case held.Archive != listing.Archive:
		return held, fmt.Errorf("it holds the export of an earlier site named %s, or of this one before a restore, and may have events that the site lacks: export to another place", listing.Site)
	}
	if listing.KeptFrom <= held.KeptFrom { // a longer retention brings no expired day back
		return held, nil
	}
	if held.KeptFrom = listing.KeptFrom; len(held.Days) == 0 {
		return held, nil
	}
	return held, c.saveManifest(ctx, held)
}

func (c *Copy) saveManifest(ctx context.Context, held Listing) error {
	text, err := json.Marshal(held)
	if err != nil {
		return err
	}
	return c.To.Put(ctx, path.Join(held.Site, ManifestName), bytes.NewReader(text), int64(len(text)))
}

func (c *Copy) updateDay(ctx context.Context, site, day string) (written bool, err error) {
	start, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return false, err
	}
	selected := Selection{Part: Events, From: start.Format(time.RFC3339), Until: start.AddDate(0, 0, 1).Format(time.RFC3339)}
	return c.updateFile(ctx, path.Join(site, day+".jsonl.gz"), selected)
}

// updateFile stores an export once it has arrived whole, or removes the file if the export is empty.
func (c *Copy) updateFile(ctx context.Context, name string, selected Selection) (written bool, err error) {
	spool, err := os.CreateTemp("", "byline-export-")
	if err != nil {
		return false, err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	body, err := c.Download(ctx, selected)
	if err != nil {
		return false, err
	}
	defer body.Close()
	plainBytes, err := Unpack(io.Discard, io.TeeReader(body, spool))
	if err != nil {
		return false, err
	}
	if plainBytes == 0 {
		return false, c.To.Remove(ctx, name)
	}
	info, err := spool.Stat()
	if err != nil {
		return false, err
	}
	return true, c.To.Put(ctx, name, io.NewSectionReader(spool, 0, info.Size()), info.Size())
}

// Unpack decompresses a gzipped export. Its checksum proves it whole, also through a proxy that hides a broken connection.
func Unpack(to io.Writer, gzipped io.Reader) (written int64, err error) {
	plain, err := gzip.NewReader(gzipped)
	if err == nil {
		written, err = io.Copy(to, plain)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the export was cut off, and is not complete: see the server's log, and run it again")
	}
	return written, err
}
