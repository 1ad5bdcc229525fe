package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"byline/api"
	"byline/internal/client"
	"byline/internal/model"
	"byline/migrations/rebuild"
)

// A job goes on without its client, which waits this long for a server that restarts.
const serverRestart = time.Minute

// SiteLifecycleCommands are the part of `byline site` that rebuilds.
type SiteLifecycleCommands struct {
	Set siteSetCmd `cmd:"" help:"Change a site's time zone, other domains or path case, for all of its history."`
}

// CustomerLifecycleCommands are the part of `byline customer` that rebuilds.
type CustomerLifecycleCommands struct {
	Isolate isolateCmd `cmd:"" help:"Move a customer to indices of its own, online."`
	Share   shareCmd   `cmd:"" help:"Move a customer back to the shared indices, online."`
}

type rebuildCmd struct {
	Site     string `placeholder:"DOMAIN" help:"Only this site. Default: all."`
	Customer string `placeholder:"NAME" help:"Only this customer's sites."`
	Rollback bool   `xor:"action" help:"Go back to what the latest rebuild, isolate, share or site set replaced."`
	Drop     bool   `xor:"action" help:"Delete what was kept for a rollback."`
	Cancel   bool   `xor:"action" help:"End the jobs that have not switched yet."`
	Remote
}

func (c *rebuildCmd) Run(ctx context.Context, console *Console) error {
	request := rebuild.Request{Action: rebuild.Rebuild, Site: c.Site, Customer: c.Customer}
	done, idle := "Rebuilt, verified and switched. "+oldIsKept, "There is no site to rebuild."
	switch {
	case c.Cancel:
		return c.cancel(ctx, console)
	case c.Rollback:
		request.Action, done, idle = rebuild.Rollback, "Rolled back.", "That is rolled back already."
	case c.Drop:
		request.Action, done, idle = rebuild.Drop, "Dropped the old version.", "There is no old version to drop."
	}
	return c.runJob(ctx, console, request, done, idle)
}

const oldIsKept = "The old version stays current for `byline rebuild --rollback`, until `byline rebuild --drop`."

func (c *rebuildCmd) cancel(ctx context.Context, console *Console) error {
	if c.Customer != "" {
		return errors.New("--cancel ends whole jobs: name one of the job's sites with --site, or none for all jobs")
	}
	server, err := c.Connect()
	if err != nil {
		return err
	}
	call := client.Request{Method: http.MethodDelete, Path: client.Path("rebuilds"), Query: params(map[string]string{"site": c.Site})}
	cancelled, err := client.Fetch[api.List[rebuild.Report]](ctx, server, call)
	if err != nil {
		return err
	}
	return c.confirm(console, cancelled, "Jobs cancelled: %d.", len(cancelled.Rows))
}

type siteSetCmd struct {
	Domain         string   `arg:"" help:"The site."`
	Timezone       string   `placeholder:"ZONE" help:"Whose days reports use, such as Europe/Berlin."`
	OtherDomain    []string `xor:"domains" placeholder:"DOMAIN" help:"Another host that serves the site. Replaces the list; may be repeated."`
	NoOtherDomains bool     `xor:"domains" help:"Empty that list."`
	FoldPathCase   *bool    `negatable:"" help:"Count /News and /news as one page."`
	Remote
}

func (c *siteSetCmd) Run(ctx context.Context, console *Console) error {
	request := rebuild.Request{Action: rebuild.Set, Site: c.Domain, Timezone: c.Timezone, FoldPathCase: c.FoldPathCase}
	if domains := append([]string{}, c.OtherDomain...); len(domains) > 0 || c.NoOtherDomains {
		request.OtherDomains = &domains
	}
	return c.runJob(ctx, console, request, "Changed "+c.Domain+", for all of its history.", c.Domain+" has those settings already.")
}

type isolateCmd struct {
	Name string `arg:"" help:"The customer."`
	Remote
}

func (c *isolateCmd) Run(ctx context.Context, console *Console) error {
	outcome := c.Name + " has indices of its own."
	return c.runJob(ctx, console, rebuild.Request{Action: rebuild.Isolate, Customer: c.Name}, outcome+" "+oldIsKept, outcome)
}

type shareCmd isolateCmd

func (c *shareCmd) Run(ctx context.Context, console *Console) error {
	outcome := c.Name + " is in the shared indices."
	return c.runJob(ctx, console, rebuild.Request{Action: rebuild.Share, Customer: c.Name}, outcome+" "+oldIsKept, outcome)
}

// runJob starts a job or finds it again, waits for its end, and says that it is done or had nothing to do.
func (r *Remote) runJob(ctx context.Context, console *Console, request rebuild.Request, done, idle string) error {
	server, err := r.Connect()
	if err != nil {
		return err
	}
	report, err := client.Fetch[rebuild.Report](ctx, server, client.Request{Method: http.MethodPost, Path: client.Path("rebuilds"), Body: request})
	if err == nil {
		if report, err = awaitJob(ctx, console, server, report); err != nil {
			console.Note("The job goes on without this command. Repeat the command to wait for it, or see `byline status`.")
		}
	}
	switch {
	case err != nil:
		return err
	case report.State == rebuild.Failed:
		return fmt.Errorf("reports are unchanged, because the job ended early: %s", report.Problem)
	case report.Problem != "":
		console.Note("%s", report.Problem)
	case report.ID == "":
		done = idle
	}
	return r.confirm(console, report, "%s", done)
}

func awaitJob(ctx context.Context, console *Console, server *client.Client, report rebuild.Report) (rebuild.Report, error) {
	var shown atomic.Value
	shown.Store(describeJob(report))
	defer console.Progress(func() string { return shown.Load().(string) })()
	for wait, answered := 100*time.Millisecond, time.Now(); !report.State.Ended(); wait = min(wait*9/8, 2*time.Second) {
		if err := model.Sleep(ctx, wait); err != nil {
			return report, err
		}
		latest, err := client.Fetch[rebuild.Report](ctx, server, client.Request{Path: client.Path("rebuilds", report.ID)})
		if err == nil {
			report, answered = latest, time.Now()
			shown.Store(describeJob(report))
		} else if client.Status(err)/100 == 4 || time.Since(answered) > serverRestart {
			return report, err
		}
	}
	return report, nil
}

func describeJob(report rebuild.Report) string {
	text := fmt.Sprintf("%s: %s", report.Action, report.State)
	switch {
	case report.State != rebuild.Building:
	case report.Action == rebuild.Drop:
		text = "drop: waiting for the last reports from the old version"
	default:
		text += fmt.Sprintf(", %d days left, %d of %d sites verified", report.DaysLeft, report.Verified, report.Sites)
	}
	if report.Problem != "" {
		text += " (" + report.Problem + ")"
	}
	return text
}
