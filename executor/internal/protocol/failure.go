package protocol

import (
	"errors"
	"os"
	"syscall"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/problem"
)

// The errors that keep their identity from one process to the next.
var (
	ErrNotFound      = errors.New("command not found")
	ErrNotExecutable = errors.New("cannot be executed")
	ErrNoDir         = errors.New("no such folder in the sandbox")
	ErrStale         = errors.New("changed since the sandbox started")
)

// ErrDescriptors says that a message arrived without its descriptors.
var ErrDescriptors = problem.New("parcaid has too many files open").Hint("run fewer commands at once, or raise `ulimit -Hn` and restart parcaid")

// ErrTooLong refuses a command that the kernel would not take.
var ErrTooLong = problem.New("the command's arguments and environment are too long").Hint("pass long text in a file or on standard input")

var sentinels = []error{ErrNotFound, ErrNotExecutable, ErrNoDir, ErrStale, os.ErrProcessDone}

// Failure is an error in transit.
type Failure struct {
	Message, Hint string
	// Sentinel counts from 1 in sentinels.
	Sentinel int
	Errno    syscall.Errno
	// Step is set when the host refused something that every sandbox needs.
	Step diagnose.Step
}

// Fail prepares err for sending. It keeps nil.
func Fail(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Message: err.Error(), Hint: problem.HintOf(err)}
	errors.As(err, &failure.Errno)
	if refusal, ok := errors.AsType[*diagnose.Refusal](err); ok {
		failure.Step = refusal.Step
	}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			failure.Sentinel = i + 1
		}
	}
	return failure
}

// Err is the inverse of Fail.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	var err error = remoteError{f}
	if f.Step != 0 {
		err = &diagnose.Refusal{Step: f.Step, Err: err}
	}
	if f.Hint != "" {
		err = problem.New("%w", err).Hint("%s", f.Hint)
	}
	return err
}

type remoteError struct{ *Failure }

func (e remoteError) Error() string { return e.Message }

func (e remoteError) Unwrap() (causes []error) {
	if e.Sentinel > 0 && e.Sentinel <= len(sentinels) {
		causes = append(causes, sentinels[e.Sentinel-1])
	}
	if e.Errno != 0 {
		causes = append(causes, e.Errno)
	}
	return causes
}
