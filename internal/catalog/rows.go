package catalog

import "maps"

// Rows returns every record as it is stored, for a backup.
func (v *View) Rows() map[string][]byte { return maps.Clone(v.rows) }

// ViewOf returns the catalog that some stored records make up.
func ViewOf(rows map[string][]byte) *View { return &View{rows: rows} }
