package cli

import (
	"context"
	"net/http"

	"byline/api"
	"byline/internal/client"
)

// printList fetches a listing, and prints a row for each record.
func printList[T any](ctx context.Context, console *Console, remote *Remote, call client.Request, header []string, row func(T) []any) error {
	server, err := remote.Connect()
	if err != nil {
		return err
	}
	list, err := client.Fetch[api.List[T]](ctx, server, call)
	if err != nil {
		return err
	}
	if remote.JSON {
		return console.JSON(list)
	}
	rows := make([][]any, len(list.Rows))
	for i, record := range list.Rows {
		rows[i] = row(record)
	}
	return console.Table(header, rows)
}

// confirm prints that something is done: its outcome for scripts, or else a sentence.
func (r *Remote) confirm(console *Console, outcome any, format string, args ...any) error {
	if r.JSON {
		return console.JSON(outcome)
	}
	console.Say(format, args...)
	return nil
}

// delete deletes what is at a path, and confirms it by name: under a member in JSON, or in a sentence.
func (r *Remote) delete(ctx context.Context, console *Console, path, member, name, sentence string) error {
	server, err := r.Connect()
	if err != nil {
		return err
	}
	if err := server.Do(ctx, client.Request{Method: http.MethodDelete, Path: path}, nil); err != nil {
		return err
	}
	return r.confirm(console, map[string]string{member: name}, sentence, name)
}
