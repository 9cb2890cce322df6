package rig

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// imposeBackend leaves the tests' configurations alone. It makes this process, and
// all below it, a host on which "auto" has to choose the backend.
func imposeBackend() error {
	switch Backend() {
	case "namespaces":
		return nil
	case "bubblewrap":
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return refuseHolders(unix.SECCOMP_FILTER_FLAG_TSYNC)
	}
	return fmt.Errorf("%s is %q, and must be namespaces or bubblewrap", backendVariable, Backend())
}

// WhereOnlyBubblewrapWorks runs a function whose children may not make the
// namespaces that parcaid asks for, but may make those that bwrap does.
func WhereOnlyBubblewrapWorks(t testing.TB, run func() error) {
	t.Helper()
	done := make(chan error)
	go func() {
		// The thread ends with this goroutine, and its filter with it.
		runtime.LockOSThread()
		err := refuseHolders(0)
		if err == nil {
			err = run()
		}
		done <- err
	}()
	Check(t, <-done)
}

// refuseHolders fails a clone that makes user and PID namespaces but no IPC
// namespace, as only a session's holder does.
func refuseHolders(flags uintptr) error {
	const (
		load, and   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
		equals, ret = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		// Offsets in struct seccomp_data.
		number, firstArgument = 0, 16
		holder                = unix.CLONE_NEWUSER | unix.CLONE_NEWPID
	)
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: equals, K: unix.SYS_CLONE, Jf: 4},
		{Code: load, K: firstArgument},
		{Code: and, K: holder | unix.CLONE_NEWIPC},
		{Code: equals, K: holder, Jf: 1},
		{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: ret, K: unix.SECCOMP_RET_ALLOW},
	}
	if os.Geteuid() != 0 {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
