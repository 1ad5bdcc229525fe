package cli

// LifecycleCommands are a part of the command line.
type LifecycleCommands struct{}
