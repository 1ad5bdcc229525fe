package catalog

import (
	"maps"
	"strings"

	"byline/internal/model"
)

// DaySecret is one local date's secret. Once it is deleted, nobody can work out that day's cookieless ids from addresses.
type DaySecret struct {
	Day    model.Day `json:"day"`
	Secret []byte    `json:"secret"`
}

// The tables that stay out of backups.
const (
	// DaySecrets are by date. A backup would outlive them.
	DaySecrets Table[DaySecret] = "salt"
	// Installation tells this catalog's indices from those of another under the same prefix, such as a restored copy.
	Installation Table[string] = "installation"
)

// Rows returns the records for a backup, as they are stored.
func (v *View) Rows() map[string][]byte {
	rows := maps.Clone(v.rows)
	maps.DeleteFunc(rows, func(key string, _ []byte) bool {
		return strings.HasPrefix(key, DaySecrets.key("")) || strings.HasPrefix(key, Installation.key(""))
	})
	return rows
}
