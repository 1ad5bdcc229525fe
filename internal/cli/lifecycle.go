package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"byline/api"
	"byline/internal/client"
	"byline/tiering"
)

// LifecycleCommands look after the indices.
type LifecycleCommands struct {
	Status  statusCmd  `cmd:"" group:"Indices" help:"Show lag, dirty buckets, rejected events, and indices by tier and customer."`
	Tier    tierCmd    `cmd:"" group:"Indices" help:"Drop, create, move and merge indices, as the policy says."`
	Policy  policyCmd  `cmd:"" group:"Indices" help:"Show or change how long indices are kept, and on which tier."`
	Rebuild rebuildCmd `cmd:"" group:"Indices" help:"Build the next index version from the archive, verify it and switch to it."`
}

type tierCmd struct {
	DryRun   bool `help:"Print each step with its reason and size, and change nothing."`
	NoMerge  bool `help:"Leave the merges, which are slow, to a later run."`
	DropLost bool `help:"Give up on the indices that lack a shard, and rebuild them from the archive."`
	Remote
}

func (c *tierCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	steps, err := c.follow(ctx, server, console)
	if len(steps) == 0 && err != nil {
		return err
	}
	if c.JSON || len(steps) == 0 {
		return errors.Join(err, c.confirm(console, api.List[tiering.Step]{Rows: steps}, "Every index is as the policy says."))
	}
	rows := make([][]any, len(steps))
	for i, step := range steps {
		if step.Error != "" {
			step.Reason += "; NOT DONE: " + step.Error
		}
		rows[i] = []any{step.Action, step.Index, size(step.Bytes), step.Reason}
	}
	return errors.Join(err, console.Table([]string{"STEP", "INDEX", "SIZE", "REASON"}, rows))
}

func (c *tierCmd) follow(ctx context.Context, server *client.Client, console *Console) ([]tiering.Step, error) {
	var done, total atomic.Int64
	defer console.Progress(func() string { return fmt.Sprintf("Tiering: %d of %d steps", done.Load(), total.Load()) })()
	query := params(map[string]string{
		"dry_run": strconv.FormatBool(c.DryRun), "no_merge": strconv.FormatBool(c.NoMerge), "drop_lost": strconv.FormatBool(c.DropLost),
	})
	body, err := server.Open(ctx, client.Request{Method: http.MethodPost, Path: client.Path("tier"), Query: query})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	steps := []tiering.Step{}
	for lines := json.NewDecoder(body); ; {
		var line api.TierLine
		switch err := lines.Decode(&line); {
		case err != nil:
			return steps, fmt.Errorf("the run was cut off (%w): run it again", err)
		case line.Error != "":
			return steps, errors.New(line.Error)
		case line.Step == nil:
			return steps, nil
		}
		steps = append(steps, *line.Step)
		done.Add(1)
		total.Store(int64(line.Steps))
	}
}

type policyCmd struct {
	Settings []string `arg:"" optional:"" help:"Changes, such as raw.keep=72h 1day.cold=never replicas=1. The value default takes one back."`
	Customer string   `placeholder:"NAME" help:"Override the installation's policy for one customer."`
	Remote
}

func (c *policyCmd) Run(ctx context.Context, console *Console) error {
	call, changes := client.Request{Path: client.Path("policy")}, tiering.Settings{}
	if c.Customer != "" {
		call.Path = client.Path("customers", c.Customer, "policy")
	}
	for _, setting := range c.Settings {
		name, value, paired := strings.Cut(setting, "=")
		if !paired {
			return fmt.Errorf("%q is not a setting: write it like raw.keep=72h", setting)
		}
		call.Method, call.Body, changes[name] = http.MethodPatch, changes, value
	}
	server, err := c.Connect()
	if err != nil {
		return err
	}
	policy, err := client.Fetch[tiering.Settings](ctx, server, call)
	if err != nil {
		return err
	}
	if c.JSON {
		return console.JSON(policy)
	}
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(policy)) {
		rows = append(rows, []any{name, policy[name]})
	}
	return console.Table([]string{"SETTING", "VALUE"}, rows)
}
