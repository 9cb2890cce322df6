package cli

import (
	"errors"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parcai/parcai/internal/problem"
)

// exitStatus ends the program with nothing more to say.
type exitStatus int

const (
	notAllDone exitStatus = 1
	misused    exitStatus = 2
	// parcaiFailed stands clear of the statuses that commands commonly use.
	parcaiFailed exitStatus = 125
)

// runsCommand annotates the commands that exit with another program's status.
const runsCommand = "runs-command"

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func signalStatus(signal syscall.Signal) exitStatus { return exitStatus(128 + signal) }

// usageError is a fault in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func misuse(command *cobra.Command, format string, args ...any) error {
	return usageError{problem.New(format, args...).Hint("see `%s --help`", command.CommandPath())}
}

func failureStatus(err error, runsCommand bool) int {
	switch {
	case runsCommand:
		return int(parcaiFailed)
	case errors.As(err, &usageError{}), status.Code(err) == codes.InvalidArgument:
		return int(misused)
	default:
		return int(notAllDone)
	}
}

func unavailable(err error) bool { return status.Code(err) == codes.Unavailable }
