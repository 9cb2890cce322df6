package inuse

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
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

// unlease also closes the file. That alone would leave the lease to a child that is being started.
func unlease(file *os.File) {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	file.Close()
}

func listWriters() map[identity]string {
	writers := map[identity]string{}
	processes, _ := filepath.Glob("/proc/[1-9]*")
	for _, process := range processes {
		program, _ := os.ReadFile(process + "/comm")
		for _, file := range append(openForWriting(process), mappedForWriting(process)...) {
			// A child that inherited the file comes later, and is of less help.
			if writers[file] == "" {
				writers[file] = describe(strings.TrimSpace(string(program)), filepath.Base(process))
			}
		}
	}
	return writers
}

func openForWriting(process string) (files []identity) {
	descriptors, _ := os.ReadDir(process + "/fd")
	for _, descriptor := range descriptors {
		link := process + "/fd/" + descriptor.Name()
		// The link's own mode tells how the file was opened.
		if info, err := os.Lstat(link); err != nil || info.Mode()&0o200 == 0 {
			continue
		}
		// Without asking a network filesystem, which may not answer.
		var stat unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &stat) == nil {
			files = append(files, identity{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino})
		}
	}
	return files
}

func mappedForWriting(process string) (files []identity) {
	mappings, _ := os.ReadFile(process + "/maps")
	for line := range strings.Lines(string(mappings)) {
		var span, mode, offset string
		var major, minor uint32
		var inode uint64
		if !strings.Contains(line, "s ") {
			continue
		}
		_, err := fmt.Sscanf(line, "%s %4s %s %x:%x %d", &span, &mode, &offset, &major, &minor, &inode)
		if err == nil && mode[1] == 'w' && mode[3] == 's' {
			files = append(files, identity{unix.Mkdev(major, minor), inode})
		}
	}
	return files
}
