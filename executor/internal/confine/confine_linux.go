// Package confine takes rights away from a thread, and so from all that it starts.
package confine

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/plan"
)

// Thread confines the calling thread, which must be locked, for good. sockets are the host's that stay
// open. It returns what the kernel cannot enforce.
func Thread(hostNetwork, belowBwrap bool, sockets ...string) (gaps []string, err error) {
	// bwrap may not leave the capability that it takes to bar the others.
	// Under no_new_privs, exec brings none back even so.
	if err := barCapabilities(); err != nil && (!belowBwrap || !errors.Is(err, unix.EPERM)) {
		return nil, fmt.Errorf("cannot drop capabilities: %w", err)
	}
	// The ambient set empties with the permitted and inheritable ones.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return nil, fmt.Errorf("cannot drop capabilities: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot set no_new_privs: %w", err)
	}
	if err := limitProcesses(); err != nil {
		return nil, fmt.Errorf("cannot limit processes: %w", err)
	}
	abi := landlockABI()
	if err := restrictSockets(abi, sockets); err != nil {
		return nil, fmt.Errorf("cannot apply Landlock: %w", err)
	}
	if _, err := install(denyFilter(), 0); err != nil {
		return nil, diagnose.At(diagnose.Seccomp, err)
	}
	return landlockGaps(abi, hostNetwork), nil
}

// limitProcesses keeps a fork bomb from taking all of the user's. The kernel counts threads
// too, and since Linux 5.14 those of each user namespace both apart and in the user's sum.
func limitProcesses() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	share := min(limit.Cur/2, plan.MaxProcesses)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: share, Max: share})
}

// Securebits, from linux/securebits.h. Each is locked by the bit above it.
const (
	noRoot         = 1 << 0
	noSetuidFixup  = 1 << 2
	keepCaps       = 1 << 4
	noAmbientRaise = 1 << 6
)

// barCapabilities keeps capabilities from coming back once they are dropped.
func barCapabilities() error {
	// Without noRoot, uid 0 would get its capabilities back at each exec.
	const set = noRoot | noSetuidFixup | noAmbientRaise
	if err := unix.Prctl(unix.PR_SET_SECUREBITS, set|(set|keepCaps)<<1, 0, 0, 0); err != nil {
		return err
	}
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) && capability > unix.CAP_AUDIT_READ {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}
