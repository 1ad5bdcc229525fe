package model

import (
	"errors"
	"fmt"
)

// Code sorts errors by what the caller can do about them.
type Code uint8

// The codes. Anything else is Internal, and its text is not shown to clients.
const (
	Internal Code = iota
	Invalid
	Unauthorized
	Forbidden
	NotFound
	Conflict
	TooLarge
	Busy        // over a budget; retry later
	Unavailable // a dependency is down or catching up; retry later
)

type codedError struct {
	code Code
	error
}

func (e codedError) Unwrap() error { return e.error }

// Errorf returns an error whose text is meant for the user.
func Errorf(code Code, format string, args ...any) error {
	return codedError{code, fmt.Errorf(format, args...)}
}

// CodeOf returns the code of the outermost coded error in err's chain.
func CodeOf(err error) Code {
	coded, _ := errors.AsType[codedError](err)
	return coded.code
}
