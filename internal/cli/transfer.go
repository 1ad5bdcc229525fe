package cli

// TransferCommands move events in and out.
type TransferCommands struct {
	Import importCmd `cmd:"" group:"Events" help:"Import JSON Lines, CSV, access logs or Parse.ly files; list imports, or undo one."`
	Export exportCmd `cmd:"" group:"Events" help:"Write a site's events as JSON Lines, or keep a copy in a folder or bucket."`
}
