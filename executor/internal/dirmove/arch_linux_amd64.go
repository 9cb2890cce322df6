package dirmove

import "golang.org/x/sys/unix"

var plainRename = []uint32{unix.SYS_RENAME}
