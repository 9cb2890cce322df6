package holder

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/sys/hostpath"
)

// bindProgram returns a path to this binary through which it cannot be changed,
// because /proc/PID/exe in a sandbox leads back along that path.
func bindProgram(at string) (string, error) {
	// By its path, which leads through this namespace's mounts.
	path, _ := os.Readlink(self)
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
	}
	if err != nil || !hostpath.Same(self, rootfs.DescriptorPath(fd)) {
		// It was deleted or replaced, so nothing will be started from it again.
		return self, nil
	}
	if err := os.WriteFile(at, nil, 0o600); err != nil {
		return "", err
	}
	if err := unix.Mount(rootfs.DescriptorPath(fd), at, "", unix.MS_BIND, ""); err != nil {
		return "", os.NewSyscallError("mount", err)
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
	return at, os.NewSyscallError("mount_setattr", unix.MountSetattr(unix.AT_FDCWD, at, 0, readOnly))
}
