package holder

import (
	"encoding/gob"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
)

// Wrapped is the standard input of the first process in a sandbox that bwrap built.
type Wrapped struct {
	Handoff     protocol.Handoff
	Expected    []rootfs.Expected
	HostNetwork bool
}

// Pack makes the file to pass.
func (w Wrapped) Pack() (*os.File, error) { return pack(w) }

// RunWrapped is RunSetup for a sandbox that bwrap built. It needs no capability.
func RunWrapped() error { return runStage(finishWrapped) }

func finishWrapped() error {
	// bwrap passes on the mounts' sources, and whatever the daemon inherited.
	if err := unix.CloseRange(protocol.ControlFD+1, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	var w Wrapped
	if err := gob.NewDecoder(os.Stdin).Decode(&w); err != nil {
		return err
	}
	if err := rootfs.Verify(w.Expected); err != nil {
		return err
	}
	return becomeSupervisor(w.Handoff, w.HostNetwork, true)
}
