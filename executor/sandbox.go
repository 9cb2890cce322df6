package executor

import (
	"cmp"
	"net"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/executor/internal/hostsockets"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/publish"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/lsof"
)

// stopTimeout is how long past its grace a supervisor may take to stop.
const stopTimeout = 2 * time.Second

// Sandbox is a warm supervisor, confined by one plan.
type Sandbox struct {
	helper
	client  *wire.Client[protocol.Request, protocol.Reply]
	gaps    []string
	notices []problem.Notice

	hostProxy hostProxy
	diverts   bool
	// sockets is nil unless the host's are closed by hiding each.
	sockets *hostsockets.Guard

	mu          sync.Mutex
	gateway     Gateway
	publishable bool
	publisher   *publish.Publisher
}

// greet reads a sandbox's first messages: its gateway's sockets, then the greeting.
func greet(conn *wire.Conn) (protocol.Greeting, Gateway, error) {
	var gateway Gateway
	for {
		var greeting protocol.Greeting
		fds, err := conn.Receive(&greeting)
		if err != nil || greeting.Socket == 0 {
			wire.CloseAll(fds)
			return greeting, gateway, err
		}
		if err := gateway.adopt(greeting.Socket, fds); err != nil {
			return protocol.Greeting{Failure: protocol.Fail(err)}, gateway, nil
		}
	}
}

// handle is a backend's hold on a sandbox, from outside.
type handle struct {
	destroy, resume func()
	// gone returns when the sandbox's last process has ended.
	gone func()
}

// attach waits for a supervisor that a backend has launched.
func attach(link link, outside handle) (*Sandbox, error) {
	launched := helper{name: "sandbox", done: make(chan struct{}), resume: outside.resume}
	defer launched.attend(outside.destroy)()
	greeting, gateway, err := greet(link.conn)
	s := &Sandbox{
		helper:  launched,
		client:  wire.NewClient[protocol.Request, protocol.Reply](link.conn),
		gaps:    greeting.Gaps,
		diverts: greeting.Diverts,

		gateway:     gateway,
		publishable: greeting.Publishes,
	}
	go func() {
		<-s.client.Done()
		outside.destroy()
	}()
	go func() {
		s.readLastWords(link.stderr)
		outside.gone()
		<-s.client.Done()
		s.closeNetwork()
		close(s.done)
	}()
	if err == nil && greeting.Failure == nil {
		return s, nil
	}
	s.client.Close()
	<-s.done
	if err != nil {
		return nil, s.explain(wire.ErrClosed)
	}
	return nil, greeting.Failure.Err()
}

// ask is for a request that is answered at once. The reply's descriptors are the caller's.
func (s *Sandbox) ask(request protocol.Request) (wire.Reply[protocol.Reply], error) {
	defer s.attend(s.client.Close)()
	reply, err := s.client.Call(request)
	return reply, s.explain(err)
}

func (s *Sandbox) call(request protocol.Request) (protocol.Reply, error) {
	reply, err := s.ask(request)
	if err != nil {
		return reply.Body, err
	}
	wire.CloseAll(reply.FDs)
	return reply.Body, reply.Body.Failure.Err()
}

// Listen makes a unix socket at a path in the sandbox, which its commands can connect to.
// Closing it leaves its file.
func (s *Sandbox) Listen(path string) (net.Listener, error) {
	reply, err := s.ask(protocol.Request{Op: protocol.Listen, Path: path})
	if err != nil {
		return nil, err
	}
	listener, err := onlySocket(reply.FDs, net.FileListener)
	return listener, cmp.Or(reply.Body.Failure.Err(), err)
}

// Gaps says in words what this kernel cannot do for the sandbox.
func (s *Sandbox) Gaps() []string { return slices.Clone(s.gaps) }

// Notices names the plan's caches that are read-only instead of copy-on-write.
func (s *Sandbox) Notices() []problem.Notice { return slices.Clone(s.notices) }

// Busy reports whether any process but the supervisor lives.
func (s *Sandbox) Busy() (bool, error) {
	reply, err := s.call(protocol.Request{Op: protocol.Busy})
	return reply.Busy, err
}

// CountProcesses counts all but the supervisor.
func (s *Sandbox) CountProcesses() (int, error) {
	reply, err := s.call(protocol.Request{Op: protocol.Processes})
	return len(reply.Processes), err
}

// Servers counts the processes too, and lists the TCP ports that they listen on.
func (s *Sandbox) Servers() (processes int, ports []uint16, err error) {
	reply, err := s.call(protocol.Request{Op: protocol.Servers})
	if runtime.GOOS == "darwin" && err == nil {
		reply.Ports, err = lsof.ListeningPorts(lsof.Program, reply.Processes)
	}
	return len(reply.Processes), reply.Ports, err
}

// ProgramInside is where a sandbox that has paths of its own shows this binary, unless an upgrade has deleted that.
const ProgramInside = protocol.ProgramPath

// OpenFiles maps what processes have open, mapped, running or as their current
// folder, at or below the given folders of the sandbox, to whether it is being written.
// It leaves out deleted files, and processes that forbid inspection, as ssh-agent does.
func (s *Sandbox) OpenFiles(below []string) (map[string]bool, error) {
	if runtime.GOOS != "darwin" {
		reply, err := s.call(protocol.Request{Op: protocol.OpenFiles, Below: below})
		return reply.Open, err
	}
	// A supervisor there has no /proc to read.
	reply, err := s.call(protocol.Request{Op: protocol.Processes})
	if err != nil {
		return nil, err
	}
	return lsof.OpenFiles(lsof.Program, reply.Processes, below)
}

// WatchesFiles reports whether any process waits for the kernel's word of changed files.
func (s *Sandbox) WatchesFiles() (bool, error) {
	reply, err := s.call(protocol.Request{Op: protocol.OpenFiles, Below: []string{protocol.FileWatcher}})
	return len(reply.Open) > 0, err
}

// Close asks every process to end, kills those left after grace, and returns
// when all are gone.
func (s *Sandbox) Close(grace time.Duration) error {
	defer s.attend(nil)()
	overdue := time.AfterFunc(grace+stopTimeout, s.client.Close)
	defer overdue.Stop()
	// If the supervisor cannot answer, its end takes the processes with it.
	reply, _ := s.client.Call(protocol.Request{Op: protocol.Stop, Grace: grace})
	wire.CloseAll(reply.FDs)
	s.client.Close()
	<-s.done
	return nil
}
