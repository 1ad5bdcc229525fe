package cli

// TransferCommands are a part of the command line.
type TransferCommands struct{}
