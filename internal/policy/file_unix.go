//go:build unix

package policy

import "syscall"

// readFlags keep a pipe or a terminal in a file's place from holding the daemon up.
const readFlags, noFollow = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY, syscall.O_NOFOLLOW
