package cli

// NewsroomCommands are a part of the command line.
type NewsroomCommands struct{}
