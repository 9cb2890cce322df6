package holder

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/rootfs"
)

// bindProgram returns a path to this binary through which it cannot be changed,
// because /proc/PID/exe in a sandbox leads back along that path.
func bindProgram(at string) (string, error) {
	fd, ok := openProgram()
	if !ok {
		// It was deleted or replaced, so nothing will be started from it again.
		return self, nil
	}
	defer unix.Close(fd)
	if err := os.WriteFile(at, nil, 0o600); err != nil {
		return "", err
	}
	if err := unix.Mount(rootfs.DescriptorPath(fd), at, "", unix.MS_BIND, ""); err != nil {
		return "", os.NewSyscallError("mount", err)
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
	return at, os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, at, 0, readOnly))
}

// openProgram opens this binary by its path, which leads through this namespace's mounts.
func openProgram() (int, bool) {
	path, err := os.Readlink(self)
	if err != nil {
		return -1, false
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, false
	}
	var running, found unix.Stat_t
	if unix.Stat(self, &running) != nil || unix.Fstat(fd, &found) != nil || running.Dev != found.Dev || running.Ino != found.Ino {
		unix.Close(fd)
		return -1, false
	}
	return fd, true
}
