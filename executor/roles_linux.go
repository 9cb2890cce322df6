package executor

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/parcai/parcai/executor/internal/holder"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/supervisor"
)

// Main must be the first call in main and in TestMain. In a helper process it
// does the helper's work and never returns.
func Main() {
	var role func() error
	switch os.Args[0] {
	case protocol.RoleHolder:
		role = holder.Run
	case protocol.RoleSetup:
		role = holder.RunSetup
	case protocol.RoleSupervisor:
		role = supervisor.Run
	case protocol.RoleUnconfined:
		role = supervisor.RunUnconfined
	case protocol.RoleKeeper:
		role = supervisor.RunKeeper
	default:
		if len(os.Args) != 2 || os.Args[1] != protocol.RoleWrapped {
			return
		}
		role = holder.RunWrapped
	}
	// The kernel names the process after the file that was run, which is "exe".
	_ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0)
	if err := role(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		syscall.Exit(1)
	}
	// Not os.Exit, which lingers for a second under the race detector.
	syscall.Exit(0)
}

func spawnHolder(control, stderr *os.File) (*os.Process, error) {
	return holder.Spawn(control, stderr)
}

// ownProgram runs this binary, even after its file was replaced.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

func originalDestination(conn net.Conn) (netip.AddrPort, error) {
	return netns.OriginalDestination(conn)
}
