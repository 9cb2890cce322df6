package executor

import (
	"runtime"

	"github.com/parcai/parcai/executor/internal/lsof"
	"github.com/parcai/parcai/executor/internal/protocol"
)

// askOpenFiles runs lsof from here on macOS, where a supervisor has no /proc to read.
func (s *Sandbox) askOpenFiles(below []string) (protocol.Reply, error) {
	if runtime.GOOS != "darwin" {
		return s.call(protocol.Request{Op: protocol.OpenFiles, Below: below})
	}
	reply, err := s.call(protocol.Request{Op: protocol.Processes})
	if err == nil {
		reply.Open, err = lsof.OpenFiles("/usr/sbin/lsof", reply.Processes, below)
	}
	return reply, err
}
