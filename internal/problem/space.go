package problem

import (
	"errors"
	"syscall"
)

// FreeSpace is the next step on a full disk.
const FreeSpace = "free some disk space (`parcaictl session list` shows what `parcaictl session rm` can delete)"

// IsNoSpace reports whether err says that a disk, or the user's share of it, is full.
func IsNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
