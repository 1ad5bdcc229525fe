package eventlog

import (
	"strings"

	"byline/internal/model"
)

// CheckRecord refuses an Append that breaks the contract.
func CheckRecord(site string, record []byte) error {
	if site == "" || strings.ContainsRune(site, 0) {
		return model.Errorf(model.Invalid, "a log record needs a site id without NUL")
	}
	if len(record) > MaxRecordBytes {
		return model.Errorf(model.TooLarge, "a log record of %d bytes is over the limit of %d", len(record), MaxRecordBytes)
	}
	return nil
}
