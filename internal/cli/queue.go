package cli

import (
	"context"
	"net/http"
	"strconv"

	"byline/api"
	"byline/internal/client"
)

// QueueCommands look after the public topic of a cluster.
type QueueCommands struct {
	DeadLetters struct {
		List    lettersListCmd    `cmd:"" help:"List them, oldest first, with the reasons."`
		Replay  lettersReplayCmd  `cmd:"" help:"Send them all back to the public topic."`
		Discard lettersDiscardCmd `cmd:"" help:"Give them all up."`
	} `cmd:"" group:"Administration" help:"List, replay or discard the messages that Kafka's public topic refused."`
}

type lettersListCmd struct {
	Limit  int    `default:"20" help:"How many to list, up to 1000."`
	Cursor string `help:"Go on from where an earlier listing ended."`
	Remote
}

func (c *lettersListCmd) Run(ctx context.Context, console *Console) error {
	server, err := c.Connect()
	if err != nil {
		return err
	}
	query := params(map[string]string{"limit": strconv.Itoa(c.Limit), "cursor": c.Cursor})
	page, err := client.Fetch[api.DeadLetters](ctx, server, client.Request{Path: client.Path("dead-letters"), Query: query})
	if err != nil {
		return err
	}
	if c.JSON {
		return console.JSON(page)
	}
	var rows [][]any
	for _, letter := range page.Rows {
		rows = append(rows, []any{letter.Received, letter.Source, letter.Reason, shorten(letter.Value, 60)})
	}
	if page.Next != "" {
		defer console.Note("%d are waiting: go on with --cursor %s.", page.Waiting, page.Next)
	}
	return console.Table([]string{"RECEIVED", "SOURCE", "REASON", "MESSAGE"}, rows)
}

type lettersReplayCmd struct{ Remote }

func (c *lettersReplayCmd) Run(ctx context.Context, console *Console) error {
	return c.settleLetters(ctx, console, "Replayed", client.Request{Method: http.MethodPost, Path: client.Path("dead-letters", "replay")})
}

type lettersDiscardCmd struct{ Remote }

func (c *lettersDiscardCmd) Run(ctx context.Context, console *Console) error {
	return c.settleLetters(ctx, console, "Discarded", client.Request{Method: http.MethodDelete, Path: client.Path("dead-letters")})
}

func (r *Remote) settleLetters(ctx context.Context, console *Console, done string, call client.Request) error {
	server, err := r.Connect()
	if err != nil {
		return err
	}
	settled, err := client.Fetch[api.Settled](ctx, server, call)
	if err != nil {
		return err
	}
	return r.confirm(console, settled, "%s dead letters: %d.", done, settled.Letters)
}
