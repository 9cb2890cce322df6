package supervisor

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/dirmove"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/notify"
	"github.com/parcai/parcai/executor/internal/ports"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
)

const (
	renameGap  = "renaming a folder that came from the host fails with EXDEV, as in `git mv`"
	publishGap = "the host cannot reach a server that runs in the sandbox"
)

// assist has the commands' renames and listens reported, where the sandbox needs
// that. It must run on the thread that starts them.
func assist(handoff protocol.Handoff, children *children) (renames *dirmove.Listener, watcher *ports.Watcher, gaps []string) {
	handlers := notify.Handlers{}
	var atStake []string
	if len(handoff.Overlays) > 0 {
		renames, atStake = dirmove.Assist(handlers, handoff.Overlays), append(atStake, renameGap)
	}
	if handoff.Gateway != nil {
		var err error
		if watcher, err = watchPorts(*handoff.Gateway, handlers); err != nil {
			gaps = append(gaps, fmt.Sprintf("%s: the kernel does not list TCP sockets (%v)", publishGap, err))
		} else {
			atStake = append(atStake, publishGap)
		}
	}
	if len(handlers) == 0 {
		return nil, nil, gaps
	}
	restarter, err := notify.Serve(handlers)
	if err != nil {
		for _, gap := range atStake {
			gaps = append(gaps, fmt.Sprintf("%s: the kernel gives no seccomp listener (%v)", gap, err))
		}
		return nil, nil, gaps
	}
	children.changed = func(pid int, status syscall.WaitStatus) {
		restarter.Changed(pid, status)
		if watcher != nil && !status.Stopped() {
			watcher.Doubt()
		}
	}
	return renames, watcher, gaps
}

func watchPorts(g plan.Gateway, handlers notify.Handlers) (*ports.Watcher, error) {
	if _, err := ports.List(); err != nil {
		return nil, err
	}
	watcher := ports.NewWatcher(func() ([]netip.AddrPort, error) {
		addresses, err := ports.List()
		return slices.DeleteFunc(addresses, func(address netip.AddrPort) bool { return netns.IsGateway(g, address) }), err
	})
	handlers[unix.SYS_LISTEN] = func(call notify.Call) {
		call.Answer(0)
		watcher.Listening()
	}
	return watcher, nil
}
