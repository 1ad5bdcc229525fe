package cli

// TransferCommands move events in and out.
type TransferCommands struct {
	Import importCmd `cmd:"" group:"Events" help:"Import JSON Lines, CSV, access logs or Parse.ly files; list imports, or undo one."`
}
