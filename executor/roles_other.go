//go:build !linux

package executor

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/parcai/parcai/internal/problem"
)

// Main must be the first call in main and in TestMain. This system has no helper
// processes, so it returns.
func Main() {}

func spawnHolder(_, _ *os.File) (*os.Process, error) {
	return nil, problem.New("the namespaces backend does not exist on %s", runtime.GOOS).Hint("run parcai on Linux")
}

func ownProgram() (string, error) {
	return "", problem.New("commands cannot be supervised on %s", runtime.GOOS).Hint("run parcai on Linux")
}

func originalDestination(net.Conn) (netip.AddrPort, error) {
	return netip.AddrPort{}, errors.ErrUnsupported
}
