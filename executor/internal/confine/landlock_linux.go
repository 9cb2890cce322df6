package confine

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// The ABI versions that brought scopes, and control over pathname sockets.
	abiScopes      = 6
	abiResolveUnix = 9
)

// landlockABI is 0 where Landlock is missing or switched off.
func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// ClosesPathSockets reports whether Landlock can close the host's sockets that have a path.
func ClosesPathSockets() bool { return landlockABI() >= abiResolveUnix }

func landlockGaps(abi int, hostNetwork bool) (gaps []string) {
	if abi < abiScopes && hostNetwork {
		gaps = append(gaps, "with the network open, commands can reach the host's abstract unix sockets, such as an X server's: closing them needs Landlock ABI 6 (Linux 6.12)")
	}
	if abi < abiResolveUnix {
		gaps = append(gaps, "commands can connect to a host's unix socket that lies in a real folder they may write, or that is made while they run: closing those needs Landlock ABI 9")
	}
	return gaps
}

// restrictSockets leaves only the unix sockets that were made inside the sandbox, and the granted ones.
// Mounts, not Landlock, decide about files.
func restrictSockets(abi int, granted []string) error {
	if abi < abiScopes {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL}
	if abi >= abiResolveUnix {
		attr.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	if attr.Handled_access_fs != 0 {
		// Any rule on files forbids renames and links between folders, unless they are allowed by name.
		err := addRule(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER)
		for _, socket := range granted {
			err = errors.Join(err, addRule(ruleset, socket, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX))
		}
		if err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func addRule(ruleset uintptr, path string, access uint64) error {
	file, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(file)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
