package notify

import (
	"slices"

	"golang.org/x/sys/unix"
)

const canRestart = true

// What an interrupted call returns inside the kernel, from linux/errno.h. The first
// becomes EINTR unless the handler has SA_RESTART.
const (
	restartIfAsked = -512
	restartAlways  = -513
)

// restart has one of the calls made again after the handler, if the thread was interrupted in it.
func restart(tid int, calls []uint32) {
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &regs) != nil || int64(regs.Rax) != restartIfAsked || !slices.Contains(calls, uint32(regs.Orig_rax)) {
		return
	}
	result := int64(restartAlways)
	regs.Rax = uint64(result)
	_ = unix.PtraceSetRegs(tid, &regs)
}
