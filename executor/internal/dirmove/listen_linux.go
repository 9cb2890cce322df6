// Package dirmove lets commands rename folders on an overlay.
//
// Without privileges, overlayfs refuses with EXDEV to rename a folder that has a
// part in a lower layer. So each rename is held by seccomp, such a folder is
// rebuilt in the upper layer, and the kernel goes on with the call. Nothing here
// grants or refuses anything: it has only the rights that the caller has.
//
// In the microseconds before a held call is received, the kernel lets a signal
// interrupt it. If its handler lacks SA_RESTART, the rename fails with EINTR.
package dirmove

import (
	"errors"
	"fmt"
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

// Listener answers renames.
type Listener struct {
	fd     int
	claims claims
}

// Assist serves the renames of every process that the calling thread starts from
// now on. That thread must be locked for good, and rename nothing itself.
func Assist() (*Listener, error) {
	fd, err := confine.NotifyOn(slices.Concat(plainRename, []uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}))
	if err != nil {
		return nil, err
	}
	// Where the kernel has it, this spares each rename two wake-ups of another CPU.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &Listener{fd: fd}
	go l.serve()
	return l, nil
}

// Busy reports whether a folder is being rebuilt, perhaps for a caller just killed.
func (l *Listener) Busy() bool { return l.claims.any() }

func (l *Listener) serve() {
	buffer := make([]byte, unix.PathMax)
	for {
		var n notification
		err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if errors.Is(err, unix.ENOENT) {
			// The caller was interrupted or killed.
			continue
		}
		if err != nil {
			// Every rename would hang from here on, so the sandbox must end.
			fmt.Fprintln(os.Stderr, "cannot receive renames:", err)
			syscall.Exit(1)
		}
		r, ok := readRename(&n, buffer)
		if !ok {
			l.answer(n.id, 0)
			continue
		}
		go func(id uint64) {
			waiting := func() bool { return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&id)) == nil }
			l.answer(id, r.prepare(&l.claims, waiting))
		}(n.id)
	}
}

// answer fails the call, or with no errno lets the kernel carry it out.
func (l *Listener) answer(id uint64, errno syscall.Errno) {
	r := response{id: id, errno: -int32(errno)}
	if errno == 0 {
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	// This fails only when the caller is gone.
	_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
}

func (l *Listener) ioctl(request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
