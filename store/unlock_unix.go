//go:build unix

package store

import (
	"os"
	"syscall"
)

func unlock(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }
