package cli

// UpkeepCommands are a part of the command line.
type UpkeepCommands struct{}
