// Command cmd is behind `make cluster` and its fellow targets.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"byline/internal/devcluster"
)

const usage = "usage: up ENGINE [SERVER…] | down | kill SERVER… | stop SERVER… | start SERVER…"

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	dir, err := devcluster.Dir()
	if err != nil {
		return err
	}
	switch {
	case len(args) == 1 && args[0] == "down":
		return devcluster.Down(dir)
	case len(args) < 2:
		return errors.New(usage)
	case args[0] == "up":
		cluster, err := devcluster.Up(ctx, slog.Default(), dir, args[1], args[2:])
		if err == nil {
			fmt.Print(cluster.Env())
		}
		return err
	}
	cluster, err := devcluster.Load(dir)
	if err != nil {
		return err
	}
	servers, err := cluster.Find(args[1:]...)
	if err != nil {
		return err
	}
	for _, server := range servers {
		switch args[0] {
		case "kill":
			err = errors.Join(err, server.Process.Kill())
		case "stop":
			err = errors.Join(err, server.Process.Stop())
		case "start":
			return cluster.Start(ctx, servers...)
		default:
			return errors.New(usage)
		}
	}
	return err
}
