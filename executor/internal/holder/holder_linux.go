// Package holder is the process that owns a session's user namespace and
// overlays, and the stage that it starts to set up each sandbox.
package holder

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	self = "/proc/self/exe"
	// lockTimeout covers an earlier holder's unmount, which syncs the disk.
	lockTimeout = 30 * time.Second
)

// capabilities count only inside the user namespace. An overlay acts on its
// layers with the rights of whoever mounted it, hence those over files.
var capabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
	unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN,
	unix.CAP_FSETID, unix.CAP_SETFCAP, unix.CAP_MKNOD,
}

// Spawn starts a holder. It is the daemon's half of this package.
func Spawn(control, stderr *os.File) (*os.Process, error) {
	uid, gid := os.Geteuid(), os.Getegid()
	process, err := os.StartProcess(self, []string{protocol.RoleHolder}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: []*os.File{nil, stderr, stderr, control},
		Sys: &syscall.SysProcAttr{
			Setsid:      true,
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: capabilities,
		},
	})
	return process, namespaceError(err)
}

func namespaceError(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return diagnose.At(diagnose.Namespaces, fmt.Errorf("making namespaces: %w", errno))
	}
	return err
}

type call = wire.Call[protocol.HolderRequest, protocol.HolderReply]

type holder struct {
	mu      sync.Mutex
	scratch string
	// program is this binary, on a read-only mount where possible.
	program   string
	overlays  map[string]plan.Overlay
	sandboxes map[uint64]sandbox
}

// Run serves the daemon until it is gone, then ends everything.
func Run() error {
	// Anywhere else, the kill below would reach all of the user's processes.
	if os.Getpid() != 1 {
		return errors.New("only parcaid may start this")
	}
	conn, err := wire.Adopt(protocol.ControlFD)
	if err != nil {
		return err
	}
	h := &holder{overlays: map[string]plan.Overlay{}, sandboxes: map[uint64]sandbox{}}
	wire.Serve(conn, h.handle)

	// Exiting would do all this too, but only after giving up the lock.
	_ = unix.Kill(-1, unix.SIGKILL)
	if !h.lockWithin(time.Second) {
		return nil
	}
	_ = unix.Kill(-1, unix.SIGKILL)
	for err = nil; !errors.Is(err, unix.ECHILD); {
		_, err = unix.Wait4(-1, nil, unix.WALL, nil)
	}
	clear(h.sandboxes)
	for name := range h.overlays {
		_ = h.unmount(name)
	}
	return nil
}

// lockWithin gives up on a request that hangs, as on a dead network filesystem.
func (h *holder) lockWithin(timeout time.Duration) bool {
	locked := make(chan struct{})
	go func() {
		h.mu.Lock()
		close(locked)
	}()
	select {
	case <-locked:
		return true
	case <-time.After(timeout):
		return false
	}
}

func (h *holder) handle(c *call) {
	if c.Request.Op == protocol.Launch {
		_ = c.Finish(protocol.HolderReply{Failure: protocol.Fail(h.runSandbox(c))})
		return
	}
	// No process is started meanwhile, which would hold the descriptors for a moment.
	h.mu.Lock()
	defer h.mu.Unlock()
	var fds []int
	var err error
	switch request := c.Request; request.Op {
	case protocol.Init:
		err = h.init(request.Scratch)
	case protocol.Mount:
		fds, err = h.mount(request.Overlay)
	case protocol.Refresh:
		err = h.refresh(request.Overlay.Name)
	case protocol.Unmount:
		err = h.unmount(request.Overlay.Name)
	case protocol.Destroy:
		if s, ok := h.sandboxes[request.Sandbox]; ok {
			err = s.process.Kill()
		}
	case protocol.Recover:
		err = h.recover(h.overlays[request.Overlay.Name])
	case protocol.Resume:
		for _, s := range h.sandboxes {
			_ = s.process.Signal(unix.SIGCONT)
		}
	default:
		err = fmt.Errorf("unknown request %d", request.Op)
	}
	_ = c.Finish(protocol.HolderReply{Failure: protocol.Fail(err)}, fds...)
	wire.CloseAll(fds)
}

func (h *holder) init(scratch string) error {
	// Whatever the daemon inherited from its launcher must not reach a sandbox.
	if err := unix.CloseRange(protocol.ControlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return diagnose.At(diagnose.Mounts, os.NewSyscallError("close_range", unix.ENOSYS))
	}
	if err := lock(scratch); err != nil {
		return err
	}
	// The host's later mounts still arrive here, and none of ours leave.
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	if err == nil {
		err = unix.Mount("parcai", scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700")
	}
	if err != nil {
		return diagnose.At(diagnose.Mounts, os.NewSyscallError("mount", err))
	}
	h.scratch = scratch
	h.program, err = bindProgram(filepath.Join(scratch, "program"))
	return diagnose.At(diagnose.Mounts, err)
}

// lock holds the folder until the process ends. Two live mounts of one upper
// folder would break each other.
func lock(scratch string) error {
	fd, err := unix.Open(scratch, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", termsafe.Name(scratch), err)
	}
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			// A filesystem without locks cannot hold an overlay's upper folder either.
			return nil
		}
	}
	return problem.New("another process still holds the session at %s", termsafe.Name(scratch)).
		Hint("try again, or end the %s process that an earlier parcaid left", protocol.RoleHolder)
}
