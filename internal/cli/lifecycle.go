package cli

// LifecycleCommands are a part of the command line.
type LifecycleCommands struct{}

// SiteLifecycleCommands are the part of `byline site` that rebuilds.
type SiteLifecycleCommands struct{}

// CustomerLifecycleCommands are the part of `byline customer` that rebuilds.
type CustomerLifecycleCommands struct{}
