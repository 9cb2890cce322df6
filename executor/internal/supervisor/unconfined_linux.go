package supervisor

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/lineage"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/sys/procfs"
)

// RunUnconfined is the supervisor among the host's processes, of which only its
// descendants are its own.
func RunUnconfined() error {
	// The numbers in another namespace's /proc would name other processes here.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc does not list this namespace's processes")
	}
	// Whatever the daemon inherited is not for the commands.
	for _, fd := range procfs.Numbers("/proc/self/fd") {
		if fd > protocol.ControlFD {
			unix.CloseOnExec(fd)
		}
	}
	conn, err := begin()
	if err != nil {
		return err
	}
	// So that a process stays a descendant when its parent exits.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	children := newChildren()
	children.onThread(func() { err = unblockSignals() })
	if err != nil {
		return err
	}
	return newSupervisor(&system{}, children, nil).serveOnHost(conn, protocol.Greeting{})
}

func withParents(pids []int) (found []lineage.Process) {
	for _, pid := range pids {
		stat, _ := os.ReadFile(procfs.Path(pid, "stat"))
		if parent, ok := parentIn(stat); ok {
			found = append(found, lineage.Process{ID: pid, Parent: parent})
		}
	}
	return found
}

// parentIn reads "PID (NAME) STATE PARENT ...", where NAME may hold anything.
func parentIn(stat []byte) (int, bool) {
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0, false
	}
	parent, err := strconv.Atoi(string(fields[1]))
	return parent, err == nil
}
