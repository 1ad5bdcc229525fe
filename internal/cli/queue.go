package cli

// QueueCommands are a part of the command line.
type QueueCommands struct{}
