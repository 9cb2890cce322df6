package supervisor

import "golang.org/x/sys/unix"

// withHeadroom gives a child a little less than the limit on processes. The Go runtime
// dies when it is refused a thread, so a sandbox at its limit would otherwise end.
func withHeadroom(fork func() (int, error)) (int, error) {
	const headroom = 32
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &own) == nil && own.Cur > 2*headroom &&
		unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: own.Cur - headroom, Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }()
	}
	return fork()
}
