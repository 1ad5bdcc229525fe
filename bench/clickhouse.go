package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"byline/internal/localengine/install"
)

// chdb-core is the engine of the chdb package. Its dependencies serve data frames only.
const chdb = "chdb-core==26.12.0"

//go:embed clickhouse.py
var driver string

// clickHouse is ClickHouse's own embedded build, in a Python process. Its times include no network.
type clickHouse struct {
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func startClickHouse(ctx context.Context, dir string) (*clickHouse, error) {
	environment, err := install.Once(ctx, slog.Default(), strings.Replace(chdb, "==", "-", 1), func(dir string) error {
		if err := install.Run(exec.CommandContext(ctx, "python3", "-m", "venv", dir)); err != nil {
			return err
		}
		return install.Run(exec.CommandContext(ctx, filepath.Join(dir, "bin", "pip"), "install", "--quiet", "--no-deps", chdb))
	})
	if err != nil {
		return nil, err
	}
	c := &clickHouse{process: exec.CommandContext(ctx, filepath.Join(environment, "bin", "python"), "-c", driver, dir)}
	c.process.Stderr = os.Stderr
	if c.requests, err = c.process.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := c.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.replies = json.NewDecoder(replies)
	c.replies.UseNumber()
	if err := c.process.Start(); err != nil {
		return nil, err
	}
	// The cache of which granules a condition matched is a cache of results. Repeated expressions are still compiled.
	_, _, err = c.run("SET output_format_json_quote_64bit_integers = 0, use_query_cache = 0, use_query_condition_cache = 0")
	return c, err
}

// Close does nothing if there is no process.
func (c *clickHouse) Close() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.requests.Close(), c.process.Wait())
}

type result struct {
	Data   [][]any
	Totals []any
}

func (c *clickHouse) run(statements ...string) ([]result, time.Duration, error) {
	var reply struct {
		Took    time.Duration
		Results []result
		Error   string
	}
	if err := cmp.Or(json.NewEncoder(c.requests).Encode(statements), c.replies.Decode(&reply)); err != nil {
		return nil, 0, fmt.Errorf("talk to ClickHouse: %w", err)
	}
	if reply.Error != "" {
		return nil, 0, fmt.Errorf("ClickHouse: %.600s", reply.Error)
	}
	return reply.Results, reply.Took, nil
}

// rollups match Byline's daily projections, by the columns that each keeps beside site and day.
var rollups = []struct {
	name    string
	columns []string
}{
	{"site", nil}, {"author", []string{"author"}}, {"referrer", []string{"referrer"}}, {"tag", []string{"tag"}},
	{"page", []string{"page"}}, {"detail", append([]string{"page"}, visitThings[:]...)},
}

// load makes a database for a dataset, with every table merged to one part a month.
func (c *clickHouse) load(d *dataset) (l load, err error) {
	log.Printf("loading %s into ClickHouse", d.Name)
	pages := filepath.Join(d.dir, "pages.jsonl")
	err = writeFile(pages, func(w io.Writer) (err error) {
		for i, p := range d.Pages {
			err = cmp.Or(err, json.NewEncoder(w).Encode([]any{i, p.URL, p.Metas.Section, append([]string{}, p.Metas.Authors...), append([]string{}, p.Metas.Tags...)}))
		}
		return err
	})
	if err != nil {
		return l, err
	}
	var stored, spelled, numbered string
	for i, thing := range visitThings {
		stored += ", " + thing + " LowCardinality(String)"
		spelled += fmt.Sprintf(", [%s][%s + 1]", quoted(d.Keys[i]...), thing)
		numbered += ", " + thing + " UInt16"
	}
	statements := []string{
		"DROP DATABASE IF EXISTS " + d.Name + " SYNC", "CREATE DATABASE " + d.Name, "USE " + d.Name,
		`CREATE TABLE events (site LowCardinality(String), day Date, ts DateTime('UTC') CODEC(Delta, LZ4), visitor UInt64,
			views UInt8, secs UInt8, converted UInt8, page LowCardinality(String), section LowCardinality(String),
			authors Array(LowCardinality(String)), tags Array(LowCardinality(String))` + stored + `, INDEX by_time ts TYPE minmax)
			ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY (site, day, page, visitor, ts)`,
		fmt.Sprintf(`INSERT INTO events SELECT [%s][site + 1], day, ts, visitor, views, secs, converted, url, section, authors, tags %s
			FROM file(%s, RowBinary, 'visitor UInt64, ts DateTime, page UInt32, day Date, site UInt16 %s, views UInt16, secs UInt16, converted UInt16') AS e
			JOIN file(%s, JSONCompactEachRow, 'page UInt32, url String, section String, authors Array(String), tags Array(String)') AS p USING page
			SETTINGS query_plan_join_swap_table = false`,
			quoted(d.Domains...), spelled, quoted(d.rowsPath()), numbered, quoted(pages)),
		"OPTIMIZE TABLE events FINAL",
	}
	for _, rollup := range rollups {
		keys, selected := []string{"site", "day"}, []string{"site", "day"}
		for _, column := range rollup.columns {
			keys, selected = append(keys, column), append(selected, keyOf(column)+" AS "+column)
		}
		statements = append(statements,
			fmt.Sprintf(`CREATE TABLE by_%s ENGINE = AggregatingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (%s) AS
				SELECT %s, sumSimpleState(toUInt64(e.views)) AS views, sumSimpleState(toUInt64(e.secs)) AS secs,
				sumSimpleState(toUInt64(e.converted)) AS converted, uniqCombinedState(14)(e.visitor) AS visitor FROM events AS e GROUP BY %[2]s
				SETTINGS max_bytes_before_external_group_by = 2000000000`, rollup.name, strings.Join(keys, ", "), strings.Join(selected, ", ")),
			"OPTIMIZE TABLE by_"+rollup.name+" FINAL")
	}
	statements = append(statements, "SELECT sumIf(bytes_on_disk, table = 'events'), sum(bytes_on_disk) FROM system.parts WHERE active AND database = "+quoted(d.Name))
	results, took, err := c.run(statements...)
	if err != nil {
		return l, err
	}
	sizes := results[len(results)-1].Data[0]
	return load{Events: d.Events, Took: took, ArchiveBytes: integer(sizes[0]), Bytes: integer(sizes[1])}, nil
}

func quoted(values ...string) string {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	literals := make([]string, len(values))
	for i, value := range values {
		literals[i] = "'" + escape.Replace(value) + "'"
	}
	return strings.Join(literals, ", ")
}

// integer gives 0 for anything else, which the check of the answer then shows.
func integer(value any) int64 {
	number, _ := value.(json.Number)
	n, _ := number.Int64()
	return n
}
