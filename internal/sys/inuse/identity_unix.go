//go:build unix

package inuse

import (
	"os"
	"syscall"
)

// identify returns the zero identity, which no process has open, if it cannot tell.
func identify(file *os.File) identity {
	var stat syscall.Stat_t
	_ = syscall.Fstat(int(file.Fd()), &stat)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert,nolintlint // Dev is narrower on macOS.
}
