package api

import "byline/internal/access"

// Route is an entry of the table of routes.
type Route struct {
	Method, Path string
	Need         access.Rights
	Open         bool
	Params       []string
}

// Routes returns the table.
func Routes() (table []Route) {
	for _, r := range new(server).routes() {
		table = append(table, Route{r.method, r.path, r.need, r.open, r.params})
	}
	return table
}
