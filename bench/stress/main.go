// Command stress runs the long and the heavy checks, which do not suit a test run. docs/operations.md
// describes them. Each starts a server of its own, prints what it measured, and fails if a promise is broken.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var commands struct {
		Soak      soakCmd      `cmd:"" help:"Live through 60 days with faults, and compare the reports with a naive count."`
		Neighbour neighbourCmd `cmd:"" help:"Time one customer's questions while another does its worst."`
		Limits    limitsCmd    `cmd:"" help:"Try the stated limits on a server whose memory is capped."`
		Serve     serveCmd     `cmd:"" hidden:""`
	}
	command := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}
