package cli

// ServerCommands run the product.
type ServerCommands struct{}
