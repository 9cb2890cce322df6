//go:build unix

// Package filelock takes advisory locks on whole files. Closing the file releases one.
package filelock

import (
	"os"
	"syscall"
)

// ErrHeld says that another holder has the lock.
const ErrHeld = syscall.EWOULDBLOCK

// Lock waits for the exclusive lock.
func Lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

// TryLock takes the exclusive lock, or returns ErrHeld.
func TryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// TryShared takes a shared lock, or returns ErrHeld.
func TryShared(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
}
