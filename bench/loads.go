package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"byline/internal/fair"
)

// load is what it cost to put events into a system.
type load struct {
	At     time.Time
	Events int
	Took   time.Duration
	// Bytes is all that is kept for ever, of which the events themselves take ArchiveBytes.
	Bytes, ArchiveBytes        int64
	ServerMemory, ClientMemory int64
}

func (l load) rate() float64 { return float64(l.Events) / l.Took.Seconds() }

func (l load) perEvent(bytes int64) float64 { return float64(bytes) / float64(l.Events) }

// loads records what the work folder holds, by "system/dataset".
type loads struct {
	Done map[string]load
	// Importing stays set if a run ends during an import, which could not be timed again.
	Importing bool
	path      string
}

func readLoads(path string) (*loads, error) {
	l := &loads{Done: map[string]load{}, path: path}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	return l, cmp.Or(err, json.Unmarshal(text, l))
}

func (l *loads) save() error {
	return writeFile(l.path, func(w io.Writer) error { return json.NewEncoder(w).Encode(l) })
}

// once returns an earlier run's result, if there is one.
func (l *loads) once(key string, work func() (load, error)) (load, error) {
	if done, ok := l.Done[key]; ok {
		return done, nil
	}
	done, err := work()
	if err != nil {
		return done, err
	}
	done.At = time.Now().UTC()
	l.Done[key] = done
	return done, l.save()
}

func (b *bench) emptyByline(ctx context.Context) error {
	if err := b.byline.empty(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(b.ledger.Done, func(key string, _ load) bool { return strings.HasPrefix(key, "byline/") })
	b.ledger.Importing = false
	return b.ledger.save()
}

// imported returns a dataset that Byline holds, with the server running and its caches off.
func (b *bench) imported(ctx context.Context, name string) (*dataset, load, error) {
	d, err := b.dataset(ctx, name)
	if err = cmp.Or(err, b.byline.serve(ctx, false)); err != nil {
		return nil, load{}, err
	}
	if b.lastAsked != name { // each workload is a customer, and has the engine to itself only once the last has stopped asking
		if b.lastAsked != "" {
			time.Sleep(fair.AskingFor)
		}
		b.lastAsked = name
	}
	l, err := b.ledger.once("byline/"+name, func() (load, error) {
		b.ledger.Importing = true
		if err := cmp.Or(b.ledger.save(), b.byline.addSites(ctx, d)); err != nil {
			return load{}, err
		}
		l, err := b.byline.importFiles(ctx, d, d.Files)
		b.ledger.Importing = err != nil
		return l, err
	})
	return d, l, err
}

// peers returns the chosen ones, each holding a dataset.
func (b *bench) peers(ctx context.Context, d *dataset) (peers []system, err error) {
	if b.wants("clickhouse") {
		if b.columns == nil {
			if b.columns, err = startClickHouse(ctx, filepath.Join(b.dir, "clickhouse")); err != nil {
				return nil, err
			}
		}
		if _, err := b.ledger.once("clickhouse/"+d.Name, func() (load, error) { return b.columns.load(d) }); err != nil {
			return nil, err
		}
		peers = append(peers, sql{b.columns, false}, sql{b.columns, true})
	}
	if b.wants("plain") {
		p := plain{&b.byline.engine}
		if err := b.byline.serve(ctx, false); err != nil {
			return nil, err
		}
		_, err = b.ledger.once("plain/"+d.Name, func() (load, error) { return p.load(ctx, d) })
		peers = append(peers, p)
	}
	return peers, err
}

// plainBulk is the yardstick of every ingest rate. It is timed again with Byline's imports, so that both see the same machine.
func (b *bench) plainBulk(ctx context.Context) (load, error) {
	return b.ledger.once("byline/yardstick", func() (load, error) {
		d, err := b.dataset(ctx, "newsroom")
		if err = cmp.Or(err, b.byline.serve(ctx, false)); err != nil {
			return load{}, err
		}
		return plain{&b.byline.engine}.sample(ctx, d)
	})
}

// prepare does the work that is not timed.
func (b *bench) prepare(ctx context.Context) error {
	for _, name := range b.Prepare {
		d, err := b.dataset(ctx, name)
		if err == nil {
			_, err = b.peers(ctx, d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) reportImport(ctx context.Context, d *dataset, l load) error {
	bulk, err := b.plainBulk(ctx)
	if err != nil {
		return err
	}
	plainBytes := bulk.perEvent(bulk.Bytes)
	rows := [][]string{
		{"What", "Byline", "Plain Elasticsearch", "Ratio"},
		{"Import until reports are exact", fmt.Sprintf("%s events/s (%s)", whole(l.rate()), seconds(l.Took)), whole(bulk.rate()) + " events/s", times(l.rate() / bulk.rate())},
		{
			"Disk per event kept for ever", fmt.Sprintf("%.1f bytes (archive %.1f)", l.perEvent(l.Bytes), l.perEvent(l.ArchiveBytes)),
			fmt.Sprintf("%.1f bytes", plainBytes), times(l.perEvent(l.Bytes) / plainBytes),
		},
		{"Peak memory of the Go processes", fmt.Sprintf("server %s, import %s", megabytes(l.ServerMemory), megabytes(l.ClientMemory)), "", ""},
	}
	b.report.table(fmt.Sprintf("%s: import of %s events, timed at %s", d.Name, whole(l.Events), l.At.Format("15:04")), rows)
	return nil
}
