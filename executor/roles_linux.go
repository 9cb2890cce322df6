package executor

import (
	"net"
	"net/netip"
	"os"

	"github.com/parcai/parcai/executor/internal/confine"
	"github.com/parcai/parcai/executor/internal/holder"
	"github.com/parcai/parcai/executor/internal/hostsockets"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
)

// takeRole readies the process for its role, which is nil unless it is a helper.
func takeRole() (name string, role func() error) {
	switch name = os.Args[0]; {
	case name == protocol.RoleHolder:
		role = holder.Run
	case name == protocol.RoleSetup:
		role = holder.RunSetup
	case len(os.Args) == 2 && os.Args[1] == protocol.RoleWrapped:
		role = holder.RunWrapped
	default:
		role = commonRole(name)
	}
	if role != nil {
		// The kernel names the process after the file that was run, which is "exe".
		_ = os.WriteFile("/proc/self/comm", []byte(name), 0)
	}
	return name, role
}

// hideSockets returns nil where the kernel closes the host's sockets by itself.
func hideSockets(p *plan.Plan) (*hostsockets.Guard, error) {
	if confine.ClosesPathSockets() {
		return nil, nil
	}
	return hostsockets.Hide(p)
}

func spawnHolder(control, stderr *os.File) (*os.Process, error) {
	return holder.Spawn(control, stderr)
}

// ownProgram runs this binary, even after its file was replaced.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

func originalDestination(conn net.Conn) (netip.AddrPort, error) {
	return netns.OriginalDestination(conn)
}
