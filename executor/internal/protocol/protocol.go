// Package protocol is what the daemon and its helper processes say to each other.
package protocol

import (
	"net/netip"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/plan"
)

// The roles of the daemon's own binary, as its argv[0].
const (
	RoleHolder     = "parcai-holder"
	RoleSetup      = "parcai-setup"
	RoleSupervisor = "parcai-supervisor"
	RoleUnconfined = "parcai-unconfined"
	RoleKeeper     = "parcai-keeper"
)

// RoleWrapped is the only argument of the binary that bwrap starts, which sets argv[0].
const RoleWrapped = "parcai-wrapped"

// ControlFD is where every role finds its socket.
const ControlFD = 3

// HolderOp is a thing that a holder does.
type HolderOp uint8

// A holder answers each with one HolderReply.
const (
	// Init comes first, and takes Scratch.
	Init HolderOp = iota + 1
	// Mount takes Overlay. The reply carries the root folder.
	Mount
	// Refresh takes Overlay.Name.
	Refresh
	// Unmount takes Overlay.Name.
	Unmount
	// Launch takes Plan, and carries the supervisor's socket and standard error.
	// It is answered twice: when the sandbox's first process runs, and when the
	// last is gone.
	Launch
	// Destroy kills the sandbox whose Launch had the id Sandbox.
	Destroy
	// Recover takes Overlay.Name, and undoes a rebuild that its journal tells of.
	// The daemon must hold that journal's lock.
	Recover
	// Resume continues every supervisor that has been stopped.
	Resume
)

// HolderRequest goes from the daemon to a holder.
type HolderRequest struct {
	Op      HolderOp
	Scratch string
	Overlay plan.Overlay
	Plan    plan.Plan
	Sandbox uint64
}

// HolderReply answers a HolderRequest.
type HolderReply struct {
	Failure *Failure
}

// Greeting is a sandbox's first message, sent unasked. Before it comes one for each
// socket of the gateway, which has only Socket and carries the descriptor.
type Greeting struct {
	Failure *Failure
	Gaps    []string
	// Publishes says that the supervisor answers Ports and Connect.
	Publishes bool
	// Diverts says that it answers Diverted.
	Diverts bool
	Socket  Socket
}

// Socket is a part of a gateway.
type Socket uint8

// Only LoopbackSocket comes more than once.
const (
	ProxySocket Socket = iota + 1
	RedirectSocket
	DNSSocket
	DNSStreamSocket
	LoopbackSocket
)

// Op is a thing that a supervisor does.
type Op uint8

// A supervisor answers each with one Reply.
const (
	// Start takes Command, and without a terminal carries its three streams.
	// The first reply carries the terminal's master, if any; one follows for each
	// suspension; the last has the Exit.
	Start Op = iota + 1
	// Signal sends Signal to the group of the command whose Start had the id Target.
	Signal
	// Kill ends the session of that command.
	Kill
	// Busy asks whether any other process lives.
	Busy
	// OpenFiles asks what is in use at or under Below.
	OpenFiles
	// Stop ends every other process, by force after Grace.
	Stop
	// Ports is answered when the TCP ports that are listened on differ from Ports.
	Ports
	// Connect takes one of those as Port. The reply carries a connection to it.
	Connect
	// Processes asks for the ids of all other processes.
	Processes
	// Listen makes a unix socket at Path. The reply carries it.
	Listen
	// Diverted is answered with the next diverted connection, and its Destination.
	Diverted
	// Servers is Processes, with the TCP ports that those listen on where there is a /proc.
	Servers
)

// Request goes from the daemon to a supervisor.
type Request struct {
	Op      Op
	Command Command
	Target  uint64
	Signal  syscall.Signal
	Below   []string
	Grace   time.Duration
	Ports   []uint16
	Port    uint16
	Path    string
}

// Command is a program to run.
type Command struct {
	Argv, Env     []string
	Dir           string
	Umask         int
	Terminal      bool
	Rows, Columns uint16
}

// Reply answers a Request.
type Reply struct {
	Failure   *Failure
	Suspended bool
	Exit      Exit
	Busy      bool
	// Open maps each path in use to whether it is being written.
	Open map[string]bool
	// Ports is sorted.
	Ports       []uint16
	Processes   []int
	Destination netip.AddrPort
}

// Exit is how a command ended.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// FileWatcher is the name under which OpenFiles finds an inotify instance.
const FileWatcher = "anon_inode:inotify"

// ProgramPath is where a Linux sandbox has this binary, on a read-only mount.
const ProgramPath = "/dev/.parcai"
