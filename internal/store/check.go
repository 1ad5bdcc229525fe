package store

import (
	"strings"

	"byline/internal/model"
)

// MaxNameBytes is the longest partition name or key: half of what Cassandra takes.
const MaxNameBytes = 32 << 10

// CheckRows refuses rows that break the contract. Adapters call it before they write any.
func CheckRows(rows []Row) error {
	for _, row := range rows {
		switch {
		case row.Partition == "" || strings.ContainsRune(row.Partition, 0) || row.Key == "":
			return model.Errorf(model.Invalid, "a row needs a key, and a partition name without NUL")
		case max(len(row.Partition), len(row.Key)) > MaxNameBytes:
			return model.Errorf(model.TooLarge, "a row's key or partition name is over %d bytes", MaxNameBytes)
		case row.Value != nil && len(row.Value) == 0:
			return model.Errorf(model.Invalid, "a row of %s has an empty value", row.Partition)
		case len(row.Value) > MaxValueBytes:
			return model.Errorf(model.TooLarge, "a row of %s is over %d bytes", row.Partition, MaxValueBytes)
		}
	}
	return nil
}

// SwapRows returns the changes of a Swap as checked rows.
func SwapRows(partition string, changes map[string][]byte) ([]Row, error) {
	rows := make([]Row, 0, len(changes))
	for key, value := range changes {
		rows = append(rows, Row{Ref{partition, key}, value})
	}
	return rows, CheckRows(rows)
}
