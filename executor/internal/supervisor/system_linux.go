package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/dirmove"
	"github.com/parcai/parcai/executor/internal/lineage"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/sys/procfs"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// systemFault is the fatal signal that not every system has.
const systemFault = syscall.SIGSTKFLT

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// Run is the supervisor. It must be the first process of a PID namespace.
func Run() error {
	if os.Getpid() != 1 {
		return errors.New("only parcaid may start this")
	}
	conn, err := begin()
	if err != nil {
		return err
	}
	var handoff protocol.Handoff
	if err := gob.NewDecoder(os.Stdin).Decode(&handoff); err != nil {
		return err
	}
	system, children := &system{watches: handoff.Watches}, newChildren()
	children.through = withHeadroom
	var a assistants
	var gaps []string
	children.onThread(func() {
		err = unblockSignals()
		a, gaps = assist(handoff, children)
	})
	if err != nil {
		return err
	}
	if err := conn.Send(protocol.Greeting{Gaps: append(handoff.Gaps, gaps...), Publishes: a.ports != nil, Diverts: a.diverter != nil}); err != nil {
		return err
	}
	system.renames = a.renames
	s := newSupervisor(system, children, a.ports)
	if a.diverter != nil {
		s.diverted = a.diverter.Next
	}
	wire.Serve(conn, s.handle)
	return nil
}

// begin shields the process from the commands, which have its uid.
func begin() (*wire.Conn, error) {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	surviveSignals()
	return wire.Adopt(protocol.ControlFD)
}

// unblockSignals empties the mask that this thread's children inherit.
func unblockSignals() error { return unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil) }

// system is what differs between operating systems.
type system struct {
	watches []protocol.Watch
	renames *dirmove.Listener // nil where renames get no help
}

// self is a path that runs this binary.
func (*system) self() string { return "/proc/self/exe" }

// checkView returns ErrStale if the sandbox no longer matches its plan.
func (s *system) checkView() error {
	for _, watch := range s.watches {
		if !holds(watch) {
			return fmt.Errorf("%s %w", termsafe.Name(watch.Path), protocol.ErrStale)
		}
	}
	return nil
}

func holds(watch protocol.Watch) bool {
	if watch.Absent {
		fd, err := rootfs.OpenWithoutLinks(unix.AT_FDCWD, watch.Path, unix.O_NOFOLLOW)
		if err == nil {
			unix.Close(fd)
		}
		return err != nil
	}
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, watch.Path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, 0, &stat)
	// Behind a folder that was closed, a new sandbox would see no more than this one.
	return errors.Is(err, unix.EACCES) || err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// processes lists the sandbox's, without the supervisor.
func (*system) processes() []int {
	all := procfs.Numbers("/proc")
	if self := os.Getpid(); self != 1 {
		return lineage.New(self).Members(withParents(all))
	}
	return slices.DeleteFunc(all, func(pid int) bool { return pid == 1 })
}

func listeningPorts(pids []int) []uint16 {
	return slices.Sorted(slices.Values(procfs.ListeningPorts(pids)))
}

// busy needs no list: every process descends from the supervisor, which adopts orphans.
func (s *system) busy() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	return !errors.Is(err, unix.ECHILD) || s.renames != nil && s.renames.Busy()
}

func (s *system) signalAll(signal syscall.Signal) {
	// Anywhere else, -1 would reach all of the user's processes.
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, signal)
		return
	}
	for _, pid := range s.processes() {
		_ = unix.Kill(pid, signal)
	}
}
