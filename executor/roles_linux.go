package executor

import (
	"os"

	"github.com/parcai/parcai/executor/internal/confine"
	"github.com/parcai/parcai/executor/internal/holder"
	"github.com/parcai/parcai/executor/internal/hostsockets"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/supervisor"
	"github.com/parcai/parcai/internal/plan"
)

const roleByArgument = protocol.RoleWrapped

// roles is each helper's work, by its name.
var roles = map[string]func() error{
	protocol.RoleHolder: holder.Run, protocol.RoleSetup: holder.RunSetup, protocol.RoleWrapped: holder.RunWrapped,
	protocol.RoleSupervisor: supervisor.Run, protocol.RoleUnconfined: supervisor.RunUnconfined, protocol.RoleKeeper: supervisor.RunKeeper,
}

func prepareProcess(name string, isHelper bool) {
	if isHelper {
		// The kernel names the process after the file that was run, which is "exe".
		_ = os.WriteFile("/proc/self/comm", []byte(name), 0)
	}
}

var spawnHolder, originalDestination = holder.Spawn, netns.OriginalDestination

// hideSockets returns nil where the kernel closes the host's sockets by itself.
func hideSockets(p *plan.Plan) (*hostsockets.Guard, error) {
	if confine.ClosesPathSockets() {
		return nil, nil
	}
	return hostsockets.Hide(p)
}

// ownProgram runs this binary, even after its file was replaced.
func ownProgram() (string, error) { return "/proc/self/exe", nil }
