// Command byline is self-hosted content analytics for publishers: the server, and its clients.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"byline/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal ends the work gracefully, and a second at once
	os.Exit(cli.Run(ctx, os.Args[1:], &cli.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
