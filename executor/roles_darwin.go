package executor

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/parcai/parcai/executor/internal/hostsockets"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/supervisor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
)

const roleByArgument = protocol.RoleSupervisor

// roles is each helper's work, by its name.
var roles = map[string]func() error{
	protocol.RoleSupervisor: supervisor.Run, protocol.RoleUnconfined: supervisor.RunUnconfined, protocol.RoleKeeper: supervisor.RunKeeper,
}

func prepareProcess(string, bool) {
	// Whatever this process inherited is not for the commands.
	inherited, _ := os.ReadDir("/dev/fd")
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// hideSockets has nothing to do: the profile closes the host's sockets.
func hideSockets(*plan.Plan) (*hostsockets.Guard, error) { return nil, nil }

func spawnHolder(_, _ *os.File) (*os.Process, error) { return nil, errors.ErrUnsupported }

func (bubblewrap) Launch(plan.Plan, string, *Holder) (*Sandbox, error) {
	return nil, errors.ErrUnsupported
}

// ownProgram is this binary's real path, which is what a profile must name.
func ownProgram() (string, error) {
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return "", problem.New("cannot find the running program's file: %w", err).Hint("run `parcaictl daemon stop`, and then the command again")
	}
	return program, nil
}

func originalDestination(net.Conn) (netip.AddrPort, error) {
	return netip.AddrPort{}, errors.ErrUnsupported
}
