// Package problem is the error that people read: a cause and a next step.
package problem

import (
	"errors"
	"fmt"
)

// Error is a cause together with the next step.
type Error struct {
	cause error
	hint  string
}

// New formats a cause, as fmt.Errorf does.
func New(format string, args ...any) *Error {
	return &Error{cause: fmt.Errorf(format, args...)}
}

// Hint returns the error with its next step.
func (e *Error) Hint(format string, args ...any) error {
	return &Error{cause: e.cause, hint: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.cause.Error() }

func (e *Error) Unwrap() error { return e.cause }

// HintOf returns the outermost next step in err's chain, or "". Any write may
// meet a full disk, so that has a next step without being given one.
func HintOf(err error) string {
	for e := (*Error)(nil); errors.As(err, &e); err = e.cause {
		if e.hint != "" {
			return e.hint
		}
	}
	if IsNoSpace(err) {
		return FreeSpace
	}
	return ""
}

// Notice is a word to the user about something that did not stop the work.
type Notice struct {
	Message string
	Hint    string
}
