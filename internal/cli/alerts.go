package cli

// AlertCommands are a part of the command line.
type AlertCommands struct{}
