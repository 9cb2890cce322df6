package confine

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Running the filter here reaches the calls that no test should really make.
func TestDenyFilter(t *testing.T) {
	vm, err := bpf.NewVM(denyFilter())
	if err != nil {
		t.Fatal(err)
	}
	expect := func(want, arch, number, argument0, argument1 uint32) {
		t.Helper()
		data := make([]byte, 64)
		for offset, value := range map[int]uint32{0: number, 4: arch, 16: argument0, 24: argument1} {
			// Unlike seccomp, this machine loads in network order.
			binary.BigEndian.PutUint32(data[offset:], value)
		}
		if got, err := vm.Run(data); err != nil || uint32(got) != want {
			t.Errorf("call %d(%d, %d) of arch %#x: got %#x, %v; want %#x", number, argument0, argument1, arch, got, err, want)
		}
	}
	const allowed, refused = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO
	for _, number := range forbidden {
		expect(refused|uint32(unix.EPERM), nativeArch, number, 0, 0)
	}
	for _, number := range append([]uint32{x32Bit | unix.SYS_KEYCTL, x32Bit | unix.SYS_READ}, missing...) {
		expect(refused|uint32(unix.ENOSYS), nativeArch, number, 0, 0)
	}
	for _, number := range []uint32{unix.SYS_READ, unix.SYS_PTRACE, unix.SYS_UNSHARE, unix.SYS_CLONE3} {
		expect(allowed, nativeArch, number, unix.AF_VSOCK, unix.TIOCSTI)
	}
	for _, number := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		expect(allowed, nativeArch, number, unix.AF_UNIX, 0)
		expect(allowed, nativeArch, number, unix.AF_NETLINK, 0)
		expect(refused|uint32(unix.EAFNOSUPPORT), nativeArch, number, unix.AF_VSOCK, 0)
		expect(refused|uint32(unix.EAFNOSUPPORT), nativeArch, number, unix.AF_ALG, 0)
	}
	expect(allowed, nativeArch, unix.SYS_IOCTL, 0, unix.TIOCGWINSZ)
	expect(refused|uint32(unix.EPERM), nativeArch, unix.SYS_IOCTL, 0, unix.TIOCSTI)
	expect(unix.SECCOMP_RET_KILL_PROCESS, unix.AUDIT_ARCH_I386, unix.SYS_READ, 0, 0)
	expect(unix.SECCOMP_RET_KILL_PROCESS, unix.AUDIT_ARCH_ARM, unix.SYS_READ, 0, 0)
}

func TestLandlockGaps(t *testing.T) {
	for _, test := range []struct {
		abi         int
		hostNetwork bool
		gaps        int
	}{{0, true, 2}, {5, true, 2}, {5, false, 1}, {6, true, 1}, {8, false, 1}, {9, true, 0}} {
		if got := landlockGaps(test.abi, test.hostNetwork); len(got) != test.gaps {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
