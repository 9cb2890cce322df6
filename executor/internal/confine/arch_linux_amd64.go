package confine

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

var archForbidden = []uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_USELIB}
