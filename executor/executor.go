// Package executor runs commands confined.
//
// A [Backend] launches a [Sandbox] for each plan, and a Sandbox starts any number
// of commands. A [Holder] owns one session's namespaces and overlays. Their helper
// processes are the calling program run again, so it must call [Main] first.
// All of them end when the calling program does, however it ends.
//
// Every method is safe for concurrent use.
package executor

import (
	"io"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// Errors that [Sandbox.Start] wraps, together with the path concerned.
var (
	// ErrNotFound says that the program, or its interpreter, does not exist.
	ErrNotFound = protocol.ErrNotFound
	// ErrNotExecutable says that the program exists but cannot be run.
	ErrNotExecutable = protocol.ErrNotExecutable
	// ErrNoDir says that the command's folder cannot be entered.
	ErrNoDir = protocol.ErrNoDir
	// ErrStale says that the sandbox no longer shows what its plan says, because
	// a mount fell off or a path to hide has appeared. Launch a new one.
	ErrStale = protocol.ErrStale
)

// Command is a program to run in a sandbox.
type Command struct {
	// Argv[0] is looked up as execvp does, in Env's PATH and from Dir.
	Argv, Env []string
	Dir       string
	Umask     int
	// Terminal gives the command a terminal, all of whose output goes to Stdout.
	Terminal *Size
	// Stdout and Stderr are written from a goroutine each, and must not keep the
	// slice. After an error the rest is discarded. With a nil Stderr, both streams
	// share one pipe, which keeps their order.
	Stdout, Stderr io.Writer
	// Suspended is called each time that a command on a terminal stops, as on
	// Ctrl-Z. SIGCONT resumes it.
	Suspended func()
}

// Size is a terminal's size.
type Size struct{ Rows, Columns uint16 }

// Exit is how a command ended: by Signal, or if that is zero, with Code.
type Exit struct {
	Code   int
	Signal syscall.Signal
}
