package supervisor

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/dirmove"
	"github.com/parcai/parcai/executor/internal/divert"
	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/notify"
	"github.com/parcai/parcai/executor/internal/ports"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
)

const (
	renameGap  = "renaming a folder that came from the host fails with EXDEV, as in `git mv`"
	publishGap = "the host cannot reach a server that runs in the sandbox"
	divertGap  = "a fake is swapped only for programs that honour HTTPS_PROXY"
)

// assistants are nil where the sandbox has no need of them, or the kernel no way.
type assistants struct {
	renames  *dirmove.Listener
	ports    *ports.Watcher
	diverter *divert.Diverter
}

// assist has the commands' renames, listens and connects reported, where the sandbox needs
// that. It must run on the thread that starts them.
func assist(handoff protocol.Handoff, children *children) (a assistants, gaps []string) {
	handlers := notify.Handlers{}
	var atStake []string
	if len(handoff.Overlays) > 0 {
		a.renames, atStake = dirmove.Assist(handlers, handoff.Overlays), append(atStake, renameGap)
	}
	if handoff.Gateway != nil {
		var err error
		if a.ports, err = watchPorts(*handoff.Gateway, handlers); err != nil {
			gaps = append(gaps, fmt.Sprintf("%s: the kernel does not list TCP sockets (%v)", publishGap, err))
		} else {
			atStake = append(atStake, publishGap)
		}
	}
	if len(handoff.Divert) > 0 {
		var err error
		if a.diverter, err = divert.Assist(handlers, handoff.Divert); err != nil {
			gaps = append(gaps, fmt.Sprintf("%s: %v", divertGap, err))
		} else {
			atStake = append(atStake, divertGap)
		}
	}
	if len(handlers) == 0 {
		return a, gaps
	}
	restarter, err := notify.Serve(handlers)
	if err != nil {
		for _, gap := range atStake {
			gaps = append(gaps, fmt.Sprintf("%s: the kernel gives no seccomp listener (%v)", gap, err))
		}
		return assistants{}, gaps
	}
	children.changed = func(pid int, status syscall.WaitStatus) {
		restarter.Changed(pid, status)
		if a.ports != nil && !status.Stopped() {
			a.ports.Doubt()
		}
	}
	return a, gaps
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
