//go:build unix

// Package supervisor is the process inside a sandbox that starts its commands,
// and the keeper that leads a command's terminal. It has no right that the
// commands lack, and does not know which backend confined it.
package supervisor

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/parcai/parcai/executor/internal/ports"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

type call = wire.Call[protocol.Request, protocol.Reply]

type supervisor struct {
	system   *system
	children *children
	ports    *ports.Watcher // nil where none are published
	// diverted waits for a diverted connection. It is nil where there are none.
	diverted func() (*net.TCPConn, netip.AddrPort)
	// starts counts the Start calls that are not yet answered in full.
	starts sync.WaitGroup

	mu       sync.Mutex
	commands map[uint64]*command
	stopping bool
}

func newSupervisor(system *system, children *children, watcher *ports.Watcher) *supervisor {
	return &supervisor{system: system, children: children, ports: watcher, commands: map[uint64]*command{}}
}

// surviveSignals handles the signals that would end or stop a Go program, so that
// no `kill` or `pkill` does. Ignoring them instead would be inherited. The runtime
// discards the rest by itself, and to name one costs two switches of threads.
func surviveSignals() {
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGPIPE,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS, systemFault,
		syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT)
}

func (s *supervisor) handle(c *call) {
	var reply protocol.Reply
	var err error
	switch request := c.Request; request.Op {
	case protocol.Start:
		s.serveStart(c)
		return
	case protocol.Ports:
		reply.Ports, err = s.nextPorts(request.Ports)
	case protocol.Connect:
		if err = s.connect(c); err == nil {
			return
		}
	case protocol.Listen:
		if err = listen(c); err == nil {
			return
		}
	case protocol.Diverted:
		if err = s.passDiverted(c); err == nil {
			return
		}
	case protocol.Signal:
		err = s.withCommand(request.Target, func(c *command) error { return c.signal(request.Signal) })
	case protocol.Kill:
		err = s.withCommand(request.Target, s.kill)
	case protocol.Busy:
		reply.Busy = s.system.busy()
	case protocol.OpenFiles:
		reply.Open = s.system.openFiles(request.Below)
	case protocol.Processes:
		reply.Processes = s.system.processes()
	case protocol.Servers:
		reply.Processes = s.system.processes()
		reply.Ports = listeningPorts(reply.Processes)
	case protocol.Stop:
		s.endProcesses(request.Grace)
		s.starts.Wait()
	default:
		err = fmt.Errorf("unknown request %d", request.Op)
	}
	reply.Failure = protocol.Fail(err)
	if err := c.Finish(reply); errors.Is(err, wire.ErrTooLarge) {
		_ = c.Finish(protocol.Reply{Failure: protocol.Fail(err)})
	}
}

func (s *supervisor) withCommand(id uint64, use func(*command) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.commands[id]
	if c == nil {
		return os.ErrProcessDone
	}
	return use(c)
}

// politeSignals ask a process to end. An interactive shell ignores the first, and
// a stopped process needs the last to see either.
var politeSignals = []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT}

// serveOnHost returns when the daemon is gone. It ends every process, which the
// supervisor's own exit does only in a PID namespace.
func (s *supervisor) serveOnHost(conn *wire.Conn, greeting protocol.Greeting) error {
	if err := conn.Send(greeting); err != nil {
		return err
	}
	wire.Serve(conn, s.handle)
	s.children.startNoMore()
	s.endProcesses(killGrace)
	return nil
}

func (s *supervisor) endProcesses(grace time.Duration) {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	for _, signal := range politeSignals {
		s.system.signalAll(signal)
	}
	idle := func() bool { return !s.system.busy() }
	await(grace, idle)
	await(killTimeout, func() bool {
		s.system.signalAll(syscall.SIGKILL)
		return idle()
	})
}

// await polls, which only the end of processes that are not its children calls for.
func await(timeout time.Duration, done func() bool) {
	deadline := time.Now().Add(timeout)
	for pause := time.Millisecond; !done() && time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
