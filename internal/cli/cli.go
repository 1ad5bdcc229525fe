// Package cli is the byline command.
//
// To add a command, write a file with a struct that embeds Remote and has a method
// Run(context.Context, *Console) error, and name it in commands.
package cli

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"
)

// The exit statuses.
const (
	failed   = 1
	misspelt = 2
)

type commands struct {
	ServerCommands

	Top      topCmd      `cmd:"" group:"Reports" help:"Rank pages, authors, sections, referrers or another thing."`
	Details  detailsCmd  `cmd:"" group:"Reports" help:"Report on one page, author or other thing."`
	Timeline timelineCmd `cmd:"" group:"Reports" help:"Show the figures over time."`
	Search   searchCmd   `cmd:"" group:"Reports" help:"Find articles by title, author, section and tag."`

	Site     siteCmd     `cmd:"" group:"Administration" help:"Add, list and remove sites."`
	Key      keyCmd      `cmd:"" group:"Administration" help:"Make, list and revoke keys."`
	Customer customerCmd `cmd:"" group:"Administration" help:"Manage the customers that own sites."`

	TransferCommands
	LifecycleCommands
	UpkeepCommands
	UserCommands
	AlertCommands
	QueueCommands
}

// Run carries out a command line, and returns the exit status.
func Run(ctx context.Context, args []string, console *Console) int {
	helped := false
	parser, err := kong.New(&commands{},
		kong.Name("byline"),
		kong.Description("Self-hosted, real-time content analytics for publishers."),
		kong.DefaultEnvars("BYLINE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Writers(console.Out, console.Err),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(console),
	)
	if err != nil {
		console.Note("byline: %v", err)
		return failed
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		console.Note("byline: %v: see `%s --help`", err, commandTyped(err))
		return misspelt
	}
	if err := command.Run(); err != nil {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		console.Note("byline: %v", err)
		return failed
	}
	return 0
}

func commandTyped(err error) string {
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		return parse.Context.Selected().FullPath()
	}
	return "byline"
}
