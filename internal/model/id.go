package model

import (
	"crypto/rand"
	"strings"
)

// NewID returns 60 random bits as 12 lower-case letters and digits, safe in index names and URLs.
func NewID() string {
	return strings.ToLower(rand.Text()[:12])
}
