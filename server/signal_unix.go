//go:build unix

package server

import (
	"strings"

	"golang.org/x/sys/unix"
)

// signalNamed takes a name without SIG, and returns 0 if there is no such signal.
func signalNamed(name string) unix.Signal { return unix.SignalNum("SIG" + name) }

func signalName(signal unix.Signal) string { return strings.TrimPrefix(unix.SignalName(signal), "SIG") }

// endsProcess reports whether a signal ends a process that has no handler for it yet.
func endsProcess(signal unix.Signal) bool {
	switch signal {
	case unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT, unix.SIGCHLD, unix.SIGURG, unix.SIGWINCH:
		return false
	}
	return true
}
