//go:build unix

package main

import "syscall"

// resetUmask keeps the first client's umask from being the daemon's: each command brings its own.
func resetUmask() { syscall.Umask(0o022) }
