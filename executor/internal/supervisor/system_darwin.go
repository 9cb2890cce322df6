package supervisor

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/lineage"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

const (
	// zombie is SZOMB. Signalling one succeeds whatever the profile says.
	zombie = 5
	maxPID = 99999
	// lookInterval is how long a daemon has to leave its session and parent unseen.
	lookInterval = 250 * time.Millisecond
	// systemFault is the fatal signal that not every system has.
	systemFault = syscall.SIGEMT

	getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

	daemonGap = "a process that makes itself a daemon may outlive the sandbox, still confined"
)

// Run is the supervisor under sandbox-exec.
func Run() error {
	// A profile that shields the parent from signals shields all outside the sandbox.
	parent := os.Getppid()
	if parent > 1 && errors.Is(unix.Kill(parent, 0), unix.EPERM) {
		return run(true, protocol.Greeting{})
	}
	return run(false, protocol.Greeting{Gaps: []string{daemonGap}})
}

// RunUnconfined is the supervisor among the host's processes, of which only its
// descendants are its own.
func RunUnconfined() error { return run(false, protocol.Greeting{}) }

func run(fenced bool, greeting protocol.Greeting) error {
	conn, err := begin()
	if err != nil {
		return err
	}
	system := &system{fenced: fenced, family: lineage.New(os.Getpid())}
	if system.program, err = os.Executable(); err != nil {
		return err
	}
	if _, err := system.list(); err != nil {
		return fmt.Errorf("cannot list processes: %w", err)
	}
	children := newChildren()
	children.started = system.addSession
	if !fenced {
		go func() {
			for range time.Tick(lookInterval) {
				system.processes()
			}
		}()
	}
	return newSupervisor(system, children, nil).serveOnHost(conn, greeting)
}

// unblockSignals does nothing on macOS.
func unblockSignals() error { return nil }

// begin shields the process from the commands, which have its uid.
func begin() (*wire.Conn, error) {
	if err := unix.PtraceDenyAttach(); err != nil {
		return nil, os.NewSyscallError("ptrace", err)
	}
	surviveSignals()
	return wire.Adopt(protocol.ControlFD)
}

type system struct {
	program string
	// fenced says that signals reach only the sandbox's own processes.
	fenced bool

	mu     sync.Mutex
	family *lineage.Family
}

func (s *system) self() string { return s.program }

// checkView finds nothing stale: a profile names paths, whatever lies there.
func (*system) checkView() error { return nil }

func (s *system) addSession(id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.family.AddSession(id)
}

func (s *system) list() ([]int, error) {
	// Held throughout, or a session begun after the listing would look empty.
	s.mu.Lock()
	defer s.mu.Unlock()
	table, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil && s.fenced {
		return withinReach(), nil
	}
	if err != nil {
		return nil, err
	}
	var all []lineage.Process
	for i := range table {
		entry := &table[i]
		p := lineage.Process{ID: int(entry.Proc.P_pid), Parent: int(entry.Eproc.Ppid), Started: entry.Proc.P_starttime.Nano()}
		if entry.Proc.P_stat == zombie || p.ID <= 1 || p.ID == os.Getpid() {
			continue
		}
		p.Session, _ = unix.Getsid(p.ID)
		// An orphan within reach of a signal is in the sandbox, and counts as a child.
		if s.fenced && p.Parent == 1 && int(entry.Eproc.Ucred.Uid) == os.Geteuid() && unix.Kill(p.ID, 0) == nil {
			p.Parent = os.Getpid()
		}
		all = append(all, p)
	}
	return s.family.Members(all), nil
}

// withinReach tries every id, for a profile that hides the process table. A zombie has no session.
func withinReach() (pids []int) {
	for pid := 2; pid <= maxPID; pid++ {
		if _, err := unix.Getsid(pid); !errors.Is(err, unix.ESRCH) && pid != os.Getpid() && unix.Kill(pid, 0) == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *system) processes() []int {
	pids, _ := s.list()
	return pids
}

func (s *system) busy() bool {
	pids, err := s.list()
	return err != nil || len(pids) > 0
}

// signalAll goes one by one, since -1 could reach all of the user's processes.
func (s *system) signalAll(signal syscall.Signal) {
	for _, pid := range s.processes() {
		_ = unix.Kill(pid, signal)
	}
}

// openFiles finds no inotify instance. For paths the daemon runs lsof, outside the sandbox.
func (*system) openFiles([]string) map[string]bool { return nil }

// listeningPorts leaves it to the daemon, which asks lsof.
func listeningPorts([]int) []uint16 { return nil }
