package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"byline/api"
	"byline/ingest/importer"
	"byline/internal/client"
	"byline/internal/model"
)

type importCmd struct {
	Files        []string `arg:"" optional:"" name:"file" help:"Files, plain or compressed, folders of them, or - for standard input."`
	Site         string   `placeholder:"DOMAIN" help:"The site of lines that name none. With the admin token, it is added if it is new."`
	Timezone     string   `placeholder:"ZONE" help:"The time zone of a site that the import adds. Default: UTC."`
	Format       string   `placeholder:"NAME" help:"json, csv, log, caddy or parsely. Default: what the file looks like."`
	DateOrder    string   `placeholder:"dmy|mdy" help:"How to read dates such as 01/02/2024."`
	Until        string   `placeholder:"DATE" help:"Leave out what is later: a date in the site's zone, included, or an instant, excluded."`
	AllowOverlap bool     `help:"Add to days that are already counted from another source."`
	DryRun       bool     `help:"Show how the first lines are read, and count the rest. Add nothing."`
	List         bool     `xor:"task" help:"List the imports."`
	Undo         string   `xor:"task" placeholder:"ID" help:"Remove the events that an import brought."`
	Remote
}

// importReport is the outcome of the whole command.
type importReport struct {
	ID string `json:"id"`
	importer.Counts
	Files []fileReport `json:"files"`
}

type fileReport struct {
	File  string `json:"file"`
	Error string `json:"error,omitempty"`
	*importer.Outcome
}

func (c *importCmd) Run(ctx context.Context, console *Console) error {
	switch other := c.List || c.Undo != ""; {
	case other && (len(c.Files) > 0 || c.DryRun):
		return errors.New("--list and --undo take no files and no --dry-run")
	case c.List:
		return c.list(ctx, console)
	case !other && len(c.Files) == 0:
		return errors.New("say what to import: `byline import --site DOMAIN FILE…`, with - for standard input")
	}
	files, err := findFiles(c.Files)
	if err != nil {
		return err
	}
	server, err := c.Connect()
	if err != nil {
		return err
	}
	if c.Undo != "" {
		return c.undo(ctx, console, server)
	}
	report := &importReport{ID: importer.NewID(filepath.Base(inputFile{path: c.Files[0]}.String()), time.Now()), Counts: importer.NewCounts()}
	stopped := c.sendAll(ctx, console, server, files, report)
	if report.Imported+report.Pages+report.Skipped+report.Rejected == 0 && !c.JSON {
		return cmp.Or(stopped, report.fault())
	}
	if !c.DryRun {
		stopped = cmp.Or(stopped, syncSites(ctx, console, server, slices.Sorted(maps.Keys(report.Sites))))
	}
	return cmp.Or(c.show(console, report), stopped, report.fault())
}

// sendAll goes on after a bad file. It stops for what would befall every other too.
func (c *importCmd) sendAll(ctx context.Context, console *Console, server *client.Client, files []inputFile, report *importReport) error {
	var sent, total tally
	for _, file := range files {
		total.Add(file.bytes)
	}
	for _, file := range files {
		stop := console.Progress(func() string {
			return fmt.Sprintf("%s of %s: %s", size(sent.Load()), size(max(total.Load(), sent.Load())), file)
		})
		outcome, err := c.send(ctx, console, server, file, report.ID, &sent)
		stop()
		// The id comes back once the server has begun to read, and a fault before that is not the file's.
		fatal := err != nil && (client.Status(err) != http.StatusBadRequest || outcome.ID == "")
		if err == nil && file.named {
			err = nothingUsable(outcome.Counts)
		}
		report.add(file, outcome, err)
		c.showFile(console, report.Files[len(report.Files)-1])
		if fatal {
			return fmt.Errorf("%s: %w", file, err)
		}
		if err != nil && len(files) > 1 {
			console.Note("%s: %v", file, err)
		}
	}
	return nil
}

func (c *importCmd) send(ctx context.Context, console *Console, server *client.Client, file inputFile, id string, sent *tally) (*importer.Outcome, error) {
	body, err := file.open(console)
	if err != nil {
		return new(importer.Outcome), err
	}
	defer body.Close()
	return server.Import(ctx, io.TeeReader(body, sent), params(map[string]string{
		"site": c.Site, "timezone": c.Timezone, "id": id, "format": c.Format, "date_order": c.DateOrder, "until": c.Until,
		"allow_overlap": strconv.FormatBool(c.AllowOverlap), "dry_run": strconv.FormatBool(c.DryRun),
	}))
}

func (r *importReport) add(file inputFile, outcome *importer.Outcome, err error) {
	r.Add(outcome.Counts)
	added := fileReport{File: file.String(), Outcome: outcome}
	if err != nil {
		added.Error = err.Error()
	}
	r.Files = append(r.Files, added)
}

// nothingUsable fails if no line is an event, wanted or not.
func nothingUsable(counts importer.Counts) error {
	switch {
	case counts.Imported+counts.Pages+counts.SkipReasons[importer.SkipAfterUntil] > 0:
		return nil
	case counts.Skipped+counts.Rejected == 0:
		return errors.New("nothing usable: there are no events in it")
	}
	return fmt.Errorf("nothing usable: %d rejected and %d skipped%s", counts.Rejected, counts.Skipped, largest(counts.SkipReasons))
}

// fault is why the command fails although it ran to its end.
func (r *importReport) fault() error {
	failed := slices.DeleteFunc(slices.Clone(r.Files), func(file fileReport) bool { return file.Error == "" })
	switch {
	case len(failed) > 0 && len(r.Files) == 1:
		return fmt.Errorf("%s: %s", failed[0].File, failed[0].Error)
	case len(failed) > 0:
		return fmt.Errorf("%d of %d files failed: correct them and import again, which counts nothing twice", len(failed), len(r.Files))
	case r.Rejected > 0:
		return fmt.Errorf("%s rejected: correct and import again, which counts nothing twice", counted(r.Rejected, "line was", "lines were"))
	}
	return nothingUsable(r.Counts)
}

func (c *importCmd) showFile(console *Console, file fileReport) {
	switch {
	case file.NewSite != "" && !c.DryRun:
		console.Note("Added the site %s, in the time zone %s.", file.NewSite, cmp.Or(c.Timezone, "UTC"))
	case file.NewSite != "":
		console.Note("The site %s would be added, in the time zone %s.", file.NewSite, cmp.Or(c.Timezone, "UTC"))
	}
	for _, rejection := range file.Rejections {
		console.Note("%s:%d: %s", file.File, rejection.Line, rejection.Reason)
	}
	if more := file.Rejected - int64(len(file.Rejections)); more > 0 {
		console.Note("%s: and %d more bad lines", file.File, more)
	}
}

func (c *importCmd) show(console *Console, report *importReport) error {
	if c.JSON {
		return console.JSON(report)
	}
	for _, file := range report.Files {
		if err := showPreview(console, file); err != nil {
			return err
		}
	}
	verb, sites := "Imported", ""
	if c.DryRun {
		verb = "Would import"
	}
	if len(report.Sites) > 1 || len(report.Sites) == 1 && report.Sites[c.Site] == 0 {
		sites = largest(report.Sites)
	}
	console.Say("%s %s%s, skipped %d%s, rejected %d.", verb, counted(report.Imported, "event", "events"), sites, report.Skipped, largest(report.SkipReasons), report.Rejected)
	if report.Pages > 0 {
		console.Say("%s the metadata of %s.", verb, counted(report.Pages, "page", "pages"))
	}
	if report.Private*10 > report.Imported*9 {
		console.Note("Nearly all addresses are private, as a proxy's are, so visitors are told apart only by their browsers: log X-Forwarded-For.")
	}
	if report.Imported > 0 && !c.DryRun {
		console.Note("To take them back: byline import --undo %s", report.ID)
	}
	return nil
}

func showPreview(console *Console, file fileReport) error {
	if len(file.Preview) == 0 {
		return nil
	}
	const columns = 60
	rows := make([][]any, len(file.Preview))
	for i, line := range file.Preview {
		switch {
		case line.Rejected != "":
			rows[i] = []any{line.Line, "rejected"}
		case line.Skipped != "":
			rows[i] = []any{line.Line, "skipped: " + line.Skipped}
		default:
			metas := cmp.Or(line.Metas, &model.Metas{})
			rows[i] = []any{
				line.Line, cmp.Or(line.Action, model.Pageview), line.Site, line.Time, line.URL,
				shorten(line.Referrer, columns), shorten(metas.Title, columns), strings.Join(metas.Authors, " | "),
			}
		}
	}
	console.Say("%s, read as %s:", file.File, file.Format)
	defer console.Say("")
	return console.Table([]string{"LINE", "READ AS", "SITE", "TIME", "URL", "REFERRER", "TITLE", "AUTHORS"}, rows)
}

// largest spells out the largest parts of a count, in brackets.
func largest(parts map[string]int64) string {
	const most = 10
	names := slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(cmp.Compare(parts[b], parts[a]), cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s: %d", name, parts[name])
	}
	switch {
	case len(names) == 0:
		return ""
	case len(names) > most:
		names = append(names[:most], "…")
	}
	return " (" + strings.Join(names, ", ") + ")"
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func syncSites(ctx context.Context, console *Console, server *client.Client, sites []string) error {
	began := time.Now()
	defer console.Progress(func() string { return fmt.Sprintf("Building reports: %s", time.Since(began).Round(time.Second)) })()
	for _, site := range sites {
		if err := server.Sync(ctx, site); err != nil {
			return fmt.Errorf("the change is stored, but the reports of %s do not show it yet: %w", site, err)
		}
	}
	return nil
}

func (c *importCmd) list(ctx context.Context, console *Console) error {
	call := client.Request{Path: client.Path("imports"), Query: params(map[string]string{"site": c.Site})}
	return printList(ctx, console, &c.Remote, call, []string{"ID", "SITE", "FORMAT", "FIRST EVENT", "LAST EVENT"}, func(i importer.Import) []any {
		return []any{i.ID, i.Site, strings.Join(i.Formats, ", "), i.First, i.Last}
	})
}

func (c *importCmd) undo(ctx context.Context, console *Console, server *client.Client) error {
	call := client.Request{Method: http.MethodDelete, Path: client.Path("imports", c.Undo), Query: params(map[string]string{"site": c.Site})}
	undone, err := client.Fetch[api.List[importer.Import]](ctx, server, call)
	if err != nil {
		return err
	}
	var sites []string
	for _, imported := range undone.Rows {
		sites = append(sites, imported.Site)
	}
	if err := syncSites(ctx, console, server, sites); err != nil {
		return err
	}
	return c.confirm(console, undone, "Undid the import %s in %s.", c.Undo, strings.Join(sites, ", "))
}
