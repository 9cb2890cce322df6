// Package notify holds commands' system calls until the supervisor has seen them.
// The kernel gives a process one such listener, so all who need it share this one.
package notify

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/confine"
)

// notification is struct seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	number     uint32
	arch       uint32
	address    uint64
	args       [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// Call is a system call that waits for its Answer.
type Call struct {
	PID    int
	Number uint32
	Args   [6]uint64

	listener int
	id       uint64
}

// Handlers are by system call. They run one at a time, so they must not block.
type Handlers map[uint32]func(Call)

// Serve handles the calls of every process that the calling thread starts from
// now on. That thread must be locked for good, and make no such call itself.
func Serve(handlers Handlers) (*Restarter, error) {
	restarter := &Restarter{calls: slices.Sorted(maps.Keys(handlers))}
	listener, err := confine.NotifyOn(restarter.calls)
	if err != nil {
		return nil, err
	}
	// Where the kernel has it, this spares each call two wake-ups of another CPU.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go receive(listener, handlers, restarter)
	return restarter, nil
}

func receive(listener int, handlers Handlers, restarter *Restarter) {
	for {
		var n notification
		err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if errors.Is(err, unix.ENOENT) {
			// The caller was interrupted or killed.
			continue
		}
		if err != nil {
			// Every call would hang from here on, so the sandbox must end.
			fmt.Fprintln(os.Stderr, "cannot receive system calls:", err)
			syscall.Exit(1)
		}
		call := Call{PID: int(n.pid), Number: n.number, Args: n.args, listener: listener, id: n.id}
		if call.Number == unix.SYS_PTRACE {
			restarter.makeWay(call)
			continue
		}
		restarter.protect(call.PID)
		handlers[call.Number](call)
	}
}

// Waiting reports whether the caller still waits, and so whether PID is still its.
func (c Call) Waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// Answer fails the call, or with no errno lets the kernel carry it out.
// It reports whether the caller was still there.
func (c Call) Answer(errno syscall.Errno) bool {
	r := response{id: c.id, errno: -int32(errno)}
	if errno == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) == nil
}

// Return ends the call with 0 or an error, and the kernel does not carry it out.
func (c Call) Return(errno syscall.Errno) {
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: c.id, errno: -int32(errno)}))
}

// Read fills into from where an argument points, and returns how much of it could be read.
func (c Call) Read(argument int, into []byte) int {
	if len(into) == 0 {
		return 0
	}
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	n, _ := unix.ProcessVMReadv(c.PID, local, []unix.RemoteIovec{{Base: uintptr(c.Args[argument]), Len: len(into)}}, 0)
	return max(n, 0)
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
