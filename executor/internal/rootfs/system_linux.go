package rootfs

import (
	"errors"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
)

const (
	noExec = inert | unix.MOUNT_ATTR_NOEXEC
	// A device works through a read-only mount, but its mode cannot be changed.
	asDevice = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC
)

var (
	devices  = []string{"null", "zero", "full", "random", "urandom", "tty"}
	devLinks = map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd",
		"stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
	}
	// hiddenInProc tell of the whole machine, or control it.
	hiddenInProc = []string{"acpi", "kcore", "key-users", "keys", "kmsg", "latency_stats", "sched_debug", "scsi", "sysrq-trigger", "timer_list", "timer_stats"}
)

func (b *builder) addDev() error {
	if err := b.addSkeleton("/dev"); err != nil {
		return err
	}
	for _, name := range devices {
		if err := b.show(region{target: "/dev/" + name}, "/dev/"+name, 0, asDevice); err != nil {
			return err
		}
	}
	for name, text := range devLinks {
		if err := b.addLink("/dev/"+name, text); err != nil {
			return err
		}
	}
	if _, err := b.addFilesystem(region{target: "/dev/pts"}, "devpts", noExec&^unix.MOUNT_ATTR_NODEV, "ptmxmode=0666", "mode=0620"); err != nil {
		return err
	}
	if _, err := b.addFilesystem(region{target: "/dev/shm", owner: private, writable: true}, "tmpfs", inert, "mode=1777"); err != nil {
		return err
	}
	b.addProgram()
	// Queues work without this folder, which only lists them.
	if _, err := b.addFilesystem(region{target: "/dev/mqueue"}, "mqueue", noExec); err != nil && !errors.Is(err, unix.ENODEV) {
		return err
	}
	return nil
}

// addProgram shows this binary to a shell's hooks, which can do without one that an upgrade has replaced.
func (b *builder) addProgram() {
	var stat unix.Stat_t
	if program, err := os.Readlink("/proc/self/exe"); err == nil && unix.Stat("/proc/self/exe", &stat) == nil {
		_ = b.show(region{target: protocol.ProgramPath}, program, stat.Ino, readOnly)
	}
}

func (b *builder) addProc() (err error) {
	if b.underProc, err = b.mountPoint("/proc", true); err != nil {
		return err
	}
	if _, err := b.addFilesystem(region{target: "/proc"}, "proc", noExec); err != nil {
		return err
	}
	return guardProc(b, b.makeReadOnly)
}

func guardProc(v mounter, makeReadOnly func(target string) error) error {
	// The kernel guards most of these files by their owner alone.
	root := os.Geteuid() == 0
	return eachEntry(v, "/proc", func(target string, stat *unix.Stat_t) error {
		switch name := path.Base(target); {
		case name[0] >= '0' && name[0] <= '9': // A process.
		case slices.Contains(hiddenInProc, name), root && !worldReadable(stat):
			return v.hide(target)
		case name == "sys", root:
			return makeReadOnly(target)
		}
		return nil
	})
}

func (b *builder) makeReadOnly(target string) error {
	fd, err := b.open(target)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return bind(fd, "", fd, readOnly)
}
