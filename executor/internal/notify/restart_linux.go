package notify

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// debuggerHeadStart is how long nothing is traced after a command has asked to trace.
	debuggerHeadStart = time.Second
	// manyCalls is how many make it likely that even a rare signal meets one.
	manyCalls = 100
	// maxCounted bounds the counts, since nobody tells of an untraced thread's end.
	maxCounted = 1024
)

// Restarter keeps signals from failing held calls with EINTR, which outside they never do.
//
// The kernel lets a signal interrupt a call until it has been received, and only a
// tracer can have it made again whatever the handler's flags. So a thread that
// expects signals is traced from its first held call on. It stops only for a signal.
type Restarter struct {
	calls []uint32

	mu sync.Mutex
	// tracer is nil while nothing is traced.
	tracer *thread
	// traced has the threads of tracer, and released those of the one before.
	traced, released map[int]bool
	counts           map[int]int
	pausedUntil      time.Time
}

// protect is for the thread of a call that still waits.
func (r *Restarter) protect(tid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !canRestart || r.traced[tid] || time.Now().Before(r.pausedUntil) {
		return
	}
	if r.counts == nil || len(r.counts) > maxCounted {
		r.counts = map[int]int{}
	}
	r.counts[tid]++
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	if !expectsSignals(string(status), r.counts[tid] >= manyCalls) {
		return
	}
	if r.tracer == nil {
		r.tracer, r.traced = newThread(), map[int]bool{}
	}
	r.tracer.run(func() { r.traced[tid] = unix.PtraceSeize(tid) == nil })
}

// expectsSignals reports whether a thread may get signals in the course of its work.
// Handlers for those that end a program count only if it is busy: nearly every program has them.
func expectsSignals(status string, busy bool) bool {
	field := func(name string) string {
		_, rest, _ := strings.Cut(status, "\n"+name+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	caught, _ := strconv.ParseUint(field("SigCgt"), 16, 64)
	catches := func(signals ...syscall.Signal) bool {
		return slices.ContainsFunc(signals, func(s syscall.Signal) bool { return caught&(1<<(s-1)) != 0 })
	}
	// The C library keeps the first few real-time signals for itself.
	const lastReserved = 34
	switch {
	case catches(unix.SIGURG):
		// Go catches everything, and has its calls restarted.
		return false
	case catches(unix.SIGALRM, unix.SIGVTALRM, unix.SIGPROF):
		return true
	case field("Pid") != field("Tgid"):
		// The kernel gives a process's signals to its first thread if it can.
		return false
	case busy && catches(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM):
		return true
	}
	return catches(unix.SIGCHLD, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH, unix.SIGIO) || caught>>lastReserved != 0
}

// makeWay lets every thread go before a command begins to trace, since a thread
// can have only one tracer. The end of the tracer does that without stopping any.
func (r *Restarter) makeWay(call Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracer != nil {
		r.tracer.end()
		r.tracer, r.traced, r.released = nil, nil, r.traced
	}
	r.pausedUntil = time.Now().Add(debuggerHeadStart)
	call.Answer(0)
}

// Changed must hear of all that wait reports.
func (r *Restarter) Changed(tid int, status syscall.WaitStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !status.Stopped():
		delete(r.traced, tid)
	case r.released[tid] && !r.traced[tid]:
		// It was let go just as it stopped, and wait has taken its signal.
		if !isJobControl(status) {
			_ = unix.Kill(tid, status.StopSignal())
		}
	case r.tracer != nil:
		r.tracer.run(func() { r.resume(tid, status) })
	}
	delete(r.released, tid)
}

// isJobControl tells the stopping or continuing of a process from the arrival of a signal.
func isJobControl(status syscall.WaitStatus) bool { return status>>16 == unix.PTRACE_EVENT_STOP }

// resume fails only for a thread that has been killed.
func (r *Restarter) resume(tid int, status syscall.WaitStatus) {
	switch signal := status.StopSignal(); {
	case !isJobControl(status):
		restart(tid, r.calls)
		_ = unix.PtraceCont(tid, int(signal))
	case signal == unix.SIGTRAP:
		_ = unix.PtraceCont(tid, 0)
	default:
		// It stays stopped until SIGCONT, as it would without a tracer.
		_, _, _ = unix.Syscall(unix.SYS_PTRACE, unix.PTRACE_LISTEN, uintptr(tid), 0)
	}
}

// thread runs jobs on one thread of the system, as ptrace demands.
type thread struct {
	id   int
	jobs chan func()
}

func newThread() *thread {
	t := &thread{jobs: make(chan func())}
	go t.serve()
	t.run(func() { t.id = unix.Gettid() })
	return t
}

func (t *thread) serve() {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// Go never ends the first thread. While it is kept here, another has to serve.
		go t.serve()
		select {}
	}
	for job := range t.jobs {
		job()
	}
}

func (t *thread) run(job func()) {
	done := make(chan struct{})
	t.jobs <- func() {
		defer close(done)
		job()
	}
	<-done
}

func (t *thread) end() {
	close(t.jobs)
	for unix.Tgkill(os.Getpid(), t.id, 0) == nil {
		time.Sleep(50 * time.Microsecond)
	}
}
