package executor

import (
	"fmt"
	"os"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/supervisor"
)

// Main must be the first call in main and in TestMain. In a helper process it
// does the helper's work and never returns.
func Main() {
	name, role := takeRole()
	if role == nil {
		return
	}
	if err := role(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		syscall.Exit(1)
	}
	// Not os.Exit, which lingers for a second under the race detector.
	syscall.Exit(0)
}

// commonRole returns the work of a helper that every system has, or nil.
func commonRole(name string) func() error {
	switch name {
	case protocol.RoleSupervisor:
		return supervisor.Run
	case protocol.RoleUnconfined:
		return supervisor.RunUnconfined
	case protocol.RoleKeeper:
		return supervisor.RunKeeper
	}
	return nil
}
