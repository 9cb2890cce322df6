package confine

import (
	"errors"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

var (
	// forbidden calls reach past the namespaces, or expose much of the kernel for little use.
	forbidden = slices.Concat(archForbidden, []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
		unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_REBOOT,
		unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_SYSLOG, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD,
	})
	// io_uring works behind the filter's back. Told that it is missing, programs do without.
	missing = []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}
	// forbiddenIoctls type into a terminal.
	forbiddenIoctls = []uint32{unix.TIOCSTI, unix.TIOCLINUX}
	// families are those that a network namespace contains. AF_VSOCK, for one, is not.
	families = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK, unix.AF_PACKET}
)

// Fields of struct seccomp_data. Of an argument this is the low half, which is
// all that the kernel reads of an int.
var (
	loadNumber    = bpf.LoadAbsolute{Off: 0, Size: 4}
	loadArch      = bpf.LoadAbsolute{Off: 4, Size: 4}
	loadArgument0 = bpf.LoadAbsolute{Off: 16, Size: 4}
	loadArgument1 = bpf.LoadAbsolute{Off: 24, Size: 4}
	loadArgument2 = bpf.LoadAbsolute{Off: 32, Size: 4}
)

// x32Bit marks the calls of the x32 ABI, which has amd64's arch.
const x32Bit = 0x40000000

type program = []bpf.Instruction

var allow = program{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}}

func refuse(errno unix.Errno) program {
	return program{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// ifAny runs then, which must return, if the loaded value is one of values.
func ifAny(values []uint32, then ...program) (p program) {
	body := slices.Concat(then...)
	for i, value := range values {
		jump := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - 1 - i)}
		if i == len(values)-1 {
			jump.SkipFalse = uint8(len(body))
		}
		p = append(p, jump)
	}
	return append(p, body...)
}

func denyFilter() program {
	return slices.Concat(
		program{
			// Another ABI numbers its calls differently. It could not even exit, so it is killed.
			loadArch,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: nativeArch, SkipTrue: 1},
			bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
			loadNumber,
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: x32Bit, SkipFalse: 1},
		},
		refuse(unix.ENOSYS),
		ifAny([]uint32{unix.SYS_IOCTL}, program{loadArgument1}, ifAny(forbiddenIoctls, refuse(unix.EPERM)), allow),
		ifAny([]uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR}, program{loadArgument0}, ifAny(families, allow), refuse(unix.EAFNOSUPPORT)),
		ifAny(forbidden, refuse(unix.EPERM)),
		ifAny(missing, refuse(unix.ENOSYS)),
		allow,
	)
}

// NotifyOn makes the given calls wait for an answer on the returned listener, for
// the calling thread, which must be locked and confined, and for all that it starts.
// A ptrace that begins to trace waits too, and a connect only if its address has the size of an IP one.
func NotifyOn(calls []uint32) (listener int, err error) {
	hold := program{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}}
	attaching := []uint32{unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE}
	var connecting program
	if slices.Contains(calls, unix.SYS_CONNECT) {
		const sizeofSockaddrStorage = 128
		connecting = slices.Concat(
			ifAny([]uint32{unix.SYS_CONNECT}, program{loadArgument2}, ifAny([]uint32{unix.SizeofSockaddrInet4, unix.SizeofSockaddrInet6, sizeofSockaddrStorage}, hold), allow),
			// A process that hid its memory would hide its addresses too, so that succeeds and does nothing.
			ifAny([]uint32{unix.SYS_PRCTL}, program{loadArgument0}, ifAny([]uint32{unix.PR_SET_DUMPABLE}, program{loadArgument1}, ifAny([]uint32{0}, refuse(0)), allow), allow),
		)
	}
	filter := slices.Concat(
		program{loadNumber},
		connecting,
		ifAny(calls, hold),
		ifAny([]uint32{unix.SYS_PTRACE}, program{loadArgument0}, ifAny(attaching, hold), allow),
		allow,
	)
	// Once a call is being answered, no signal but a fatal one may interrupt it.
	listener, err = install(filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		// Linux before 5.19 lacks that flag.
		return install(filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return listener, err
}

func install(p program, flags uintptr) (int, error) {
	raw, err := bpf.Assemble(p)
	if err != nil {
		return -1, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return -1, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}
