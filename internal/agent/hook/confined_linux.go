package hook

import (
	"os"

	"golang.org/x/sys/unix"
)

// Confined reports whether this process is in a sandbox of parcai's. It asks the
// kernel, since a variable or a file could be set by a command on the host.
func Confined() bool {
	first, _ := os.ReadFile("/proc/1/comm")
	if string(first) != "parcai-supervis\n" { // The kernel keeps 15 bytes of a name.
		return false
	}
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode == unix.SECCOMP_MODE_FILTER
}
