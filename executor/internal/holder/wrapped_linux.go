package holder

import (
	"encoding/gob"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/confine"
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
	handoff := w.Handoff
	if handoff.Gateway != nil {
		gaps, err := sendGateway(*handoff.Gateway)
		if err != nil {
			return err
		}
		handoff.Gaps = append(handoff.Gaps, gaps...)
	}
	runtime.LockOSThread()
	gaps, err := confine.Thread(w.HostNetwork, true)
	if err != nil {
		return err
	}
	// bwrap asked this for the first thread, which exec may not keep.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	handoff.Gaps = append(gaps, handoff.Gaps...)
	return becomeSupervisor(handoff)
}
