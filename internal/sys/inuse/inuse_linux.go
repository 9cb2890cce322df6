package inuse

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sys/procfs"
)

// lease asks for a read lease, which the kernel refuses exactly while the file has a
// writer. Only the owner may ask, and a network filesystem refuses for its own reasons too.
func lease(file *os.File) (written, certain bool) {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		return false, true
	}
	var filesystem unix.Statfs_t
	if !errors.Is(err, unix.EAGAIN) || unix.Fstatfs(int(file.Fd()), &filesystem) != nil {
		return false, false
	}
	switch uint32(filesystem.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false, false
	}
	return true, true
}

// leaseAlone asks for a write lease, which the kernel refuses while anyone else has the file open.
func leaseAlone(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if errors.Is(err, unix.EAGAIN) {
		return ErrOpen
	}
	return err
}

// unlease also closes the file. That alone would leave the lease to a child that is being started.
func unlease(file *os.File) {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	file.Close()
}

func listWriters() map[identity]string {
	writers := map[identity]string{}
	for _, pid := range procfs.Numbers("/proc") {
		program, _ := os.ReadFile(procfs.Path(pid, "comm"))
		for _, file := range writtenBy(pid) {
			// A child that inherited the file comes later, and is of less help.
			if writers[file] == "" {
				writers[file] = describe(strings.TrimSpace(string(program)), strconv.Itoa(pid))
			}
		}
	}
	return writers
}

func writtenBy(pid int) (files []identity) {
	for link, writing := range procfs.Descriptors(pid) {
		// Without asking a network filesystem, which may not answer.
		var stat unix.Statx_t
		if writing && unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &stat) == nil {
			files = append(files, identity{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino})
		}
	}
	for _, m := range procfs.Mappings(pid) {
		if m.Writing {
			files = append(files, identity{m.Device, m.Inode})
		}
	}
	return files
}
