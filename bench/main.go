// Command bench times Byline beside plain Elasticsearch and ClickHouse, checks every answer against
// exact counts, and prints Markdown. See docs/benchmark.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"byline/internal/launch"
	"byline/internal/localengine/filelock"
)

type options struct {
	Scale   float64       `default:"1" env:"SCALE" help:"Multiplies the traffic of the workloads."`
	Parts   []string      `default:"newsroom,dashboard,small,network,sweep,live,history" enum:"prepare,newsroom,sweep,dashboard,live,small,network,history" help:"What to run, in order: ${enum}. The part prepare only generates and loads the peers, so it needs no quiet machine."`
	Peers   []string      `default:"clickhouse,plain" enum:"clickhouse,plain,none" help:"What to compare with: ${enum}."`
	Prepare []string      `default:"newsroom,small,network" enum:"newsroom,small,network" help:"The workloads of the part prepare."`
	Sweep   []string      `default:"newsroom,small,network" enum:"newsroom,small,network" help:"The workloads of the part sweep."`
	Work    string        `default:".bench" type:"path" help:"Where generated and loaded data is kept for the next run, by scale."`
	Reload  bool          `help:"Empty Byline, and time its imports again. The peers keep their data."`
	Live    time.Duration `help:"How long live ingest in batches lasts. Default: 10 minutes, times the scale."`
	Serve   []string      `help:"More flags for byline serve."`
}

type bench struct {
	options
	dir       string
	byline    *byline
	ledger    *loads
	datasets  map[string]*dataset
	columns   *clickHouse // nil until it is needed
	report    *report
	lastAsked string // the workload
	wrong     int    // answers of Byline's
}

var parts = map[string]func(*bench, context.Context) error{
	"prepare":   (*bench).prepare,
	"newsroom":  (*bench).newsroom,
	"sweep":     (*bench).sweepChosen,
	"dashboard": (*bench).dashboard,
	"live":      (*bench).live,
	"small":     (*bench).small,
	"network":   (*bench).network,
	"history":   (*bench).history,
}

func main() {
	var o options
	kong.Parse(&o, kong.Name("bench"))
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) (err error) {
	b := &bench{options: o, dir: filepath.Join(o.Work, fmt.Sprint("scale-", o.Scale)), datasets: map[string]*dataset{}}
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	lock, err := filelock.Try(filepath.Join(b.dir, "lock"))
	if err != nil {
		return fmt.Errorf("another benchmark may be using %s: %w", b.dir, err)
	}
	defer lock.Close()
	if b.ledger, err = readLoads(filepath.Join(b.dir, "loads.json")); err != nil {
		return err
	}
	if b.report, err = openReport(filepath.Join(b.dir, "results.md")); err != nil {
		return err
	}
	defer b.report.Close()
	installation, err := launch.Build(ctx, b.dir)
	if err != nil {
		return err
	}
	b.byline = &byline{Installation: installation, flags: o.Serve}
	defer func() { err = errors.Join(err, b.byline.stop(), b.columns.Close()) }()
	if o.Reload || b.ledger.Importing {
		if err := b.emptyByline(ctx); err != nil {
			return err
		}
	}
	b.report.text("# Benchmark\n\n%s, scale %v, %d cores, %s/%s: `%s`",
		time.Now().UTC().Format("2006-01-02 15:04 MST"), o.Scale, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, strings.Join(append([]string{"bench"}, os.Args[1:]...), " "))
	return b.runParts(ctx)
}

// runParts goes on after a part has failed, since a run is long.
func (b *bench) runParts(ctx context.Context) (err error) {
	for _, name := range b.Parts {
		began := time.Now()
		if failure := parts[name](b, ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if failure != nil {
			b.report.text("**The part %s failed:** %v", name, failure)
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		log.Printf("%s took %s", name, time.Since(began).Round(time.Second))
	}
	if b.wrong > 0 {
		err = errors.Join(err, fmt.Errorf("%d of Byline's answers were wrong", b.wrong))
	}
	return err
}

func (b *bench) wants(peer string) bool { return slices.Contains(b.Peers, peer) }

// duration shrinks with the scale, down to what can still be measured.
func (b *bench) duration(full time.Duration) time.Duration {
	return max(5*time.Second, time.Duration(float64(full)*min(1, b.Scale)))
}
