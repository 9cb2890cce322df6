package holder

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/confine"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
)

// RunSetup builds a sandbox in the namespaces that it was started in, and becomes
// its supervisor. It returns only after telling the daemon why it could not.
func RunSetup() error { return runStage(setUp) }

func runStage(stage func() error) error {
	if os.Getpid() != 1 {
		return errors.New("only parcaid may start this")
	}
	failure := protocol.Fail(stage())
	conn, err := wire.Adopt(protocol.ControlFD)
	if err != nil {
		return err
	}
	return conn.Send(protocol.Greeting{Failure: failure})
}

func setUp() error {
	var spec rootfs.Spec
	if err := gob.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	if !sharesNetwork(spec.Plan) {
		if err := netns.RaiseLoopback(); err != nil {
			return fmt.Errorf("cannot bring up the sandbox's loopback: %w", err)
		}
	}
	overlays, err := openJournals(spec.Plan)
	if err != nil {
		return err
	}
	watches, err := rootfs.Enter(spec)
	if err != nil {
		return err
	}
	handoff := protocol.Handoff{Watches: watches, Overlays: overlays}
	handoff.SetNetwork(spec.Plan)
	return becomeSupervisor(handoff, sharesNetwork(spec.Plan), false)
}

// openJournals leaves their descriptors open across the exec.
func openJournals(p plan.Plan) (shown []protocol.ShownOverlay, _ error) {
	for _, m := range p.Mounts {
		if m.Kind != plan.CopyOnWrite {
			continue
		}
		journal, err := protocol.OpenJournal(p.Overlays[slices.IndexFunc(p.Overlays, func(o plan.Overlay) bool { return o.Name == m.Source })])
		if err != nil {
			return nil, err
		}
		fd, err := unix.Dup(int(journal.Fd()))
		journal.Close()
		if err != nil {
			return nil, os.NewSyscallError("dup", err)
		}
		shown = append(shown, protocol.ShownOverlay{Target: m.Target, Journal: fd})
	}
	return shown, nil
}

// becomeSupervisor is the end of both stages. It opens the gateway while it still has the right to.
func becomeSupervisor(h protocol.Handoff, hostNetwork, belowBwrap bool) error {
	if h.Gateway != nil {
		gaps, err := sendGateway(*h.Gateway)
		if err != nil {
			return err
		}
		h.Gaps = append(h.Gaps, gaps...)
	}
	// Confinement binds one thread. Exec makes that thread the whole process.
	runtime.LockOSThread()
	gaps, err := confine.Thread(hostNetwork, belowBwrap, h.Sockets...)
	if err != nil {
		return err
	}
	h.Gaps = append(gaps, h.Gaps...)
	if belowBwrap {
		// bwrap asked this for the first thread, which exec may not keep.
		if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
			return os.NewSyscallError("prctl", err)
		}
	}
	handoff, err := pack(h)
	if err != nil {
		return err
	}
	defer handoff.Close()
	if err := unix.Dup3(int(handoff.Fd()), 0, 0); err != nil {
		return os.NewSyscallError("dup3", err)
	}
	err = syscall.Exec(self, []string{protocol.RoleSupervisor}, nil)
	if errors.Is(err, unix.ENOENT) {
		return errors.New("cannot start the supervisor: the sandbox lacks the system's libraries")
	}
	return fmt.Errorf("cannot start the supervisor: %w", err)
}
