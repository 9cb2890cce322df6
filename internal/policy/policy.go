// Package policy turns configuration files and flags into one value. Whatever it
// does not understand it refuses, so a typo never leaves a sandbox more open.
package policy

import (
	"net/netip"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/projectdir"
)

// AdminFile is the administrator's file, which no other layer loosens.
const AdminFile = "/etc/parcai/policy.json"

// ProjectFile is the name of a project's own file.
const ProjectFile = projectdir.ConfigFile

// Policy is what one command may do. It shares no memory with its sources, and
// nothing changes it after Resolve.
type Policy struct {
	Allow, RW, Deny []Path
	// Sockets and Devices are the host's that the command may use.
	Sockets, Devices []Path
	// Env holds NAME, to pass the caller's variable, or NAME=VALUE. The last
	// entry for a name wins.
	Env       []string
	NoNetwork bool
	// NoNetworkFrom is the flag or file that cut the network.
	NoNetworkFrom string
	Toolchains    bool
	Verbose       bool
	Mode          Mode
	// Clone is auto, overlay or copy.
	Clone string
	// HistoryBudget is the bytes that a session's history may take, or 0 for a share of the disk.
	HistoryBudget int64
	// Backend is auto or a backend's name. The daemon replaces auto before a plan is made.
	Backend string

	// A host must match every one of Allowlists, and none of Blocklists.
	Allowlists, Blocklists []hostrule.List
	// AskHosts says that a person is asked about a host that the allowlists lack.
	AskHosts bool
	// Askable names the files whose entry in Allowlists an answer gets a host past.
	Askable []string
	// Hosts gives normalised names their addresses, in place of a lookup.
	Hosts map[string]netip.Addr
	// UpstreamProxy is a URL, which may hold a password.
	UpstreamProxy string
	// CAFile is the absolute path of a company's certificates.
	CAFile string

	// Unvouched are the entries of Allowlists that hold without trust only because
	// nothing else filters the network. To turn Secrets on after Resolve voids them.
	Unvouched []hostrule.List

	// Secrets masks every secret, and filters the network. Without it, AutoSecrets
	// masks those that work on another machine, and leaves the network as it is.
	Secrets, AutoSecrets bool
	// Unmask names the secrets that stay real, sorted.
	Unmask []string
	// MaskingForcedBy is the administrator's file, if no other may turn masking off or unmask a secret.
	MaskingForcedBy string
	// SecretFiles are those that the files name, relative to the project and sorted.
	SecretFiles []string
	// SecretHosts is by the secret's name.
	SecretHosts map[string]SecretBinding

	// AwaitsTrust says that trusting the project's Grants would change this policy.
	AwaitsTrust bool

	Review Review
	// EscalationNeedsPerson says that the administrator set limits which escalation would walk past.
	EscalationNeedsPerson bool
	// HostRule is the pattern of the user's rule that runs the command on the host, or "".
	HostRule string
	// Notices tells of what a file asks for in vain.
	Notices []problem.Notice
	// Allowed says that rules allow every one of Flags.Commands, and that none asks or denies.
	Allowed      bool
	restrictions []restriction
}

// Filtered reports whether the only way out of the sandbox is the proxy.
func (p Policy) Filtered() bool {
	return !p.NoNetwork && (len(p.Allowlists) > 0 || len(p.Blocklists) > 0 || len(p.Hosts) > 0 || p.Secrets || p.AskHosts)
}

// Masks reports whether commands get fakes at all.
func (p Policy) Masks() bool { return p.Secrets || p.AutoSecrets }

// SecretBinding says where a secret's real value may be sent.
type SecretBinding struct {
	Hosts []hostrule.Rule
	// Bodies extends the swap to the bodies of requests.
	Bodies bool
}

// Path is a granted or denied path.
type Path struct {
	// Path is absolute and clean. Its links are not resolved.
	Path string
	// From is the flag ("--allow") or the file that named it.
	From string
}

// FromFlag reports whether the path was given on the command line.
func (p Path) FromFlag() bool { return len(p.From) > 0 && p.From[0] == '-' }

// Mode says where writes to the project go, and what happens to them at exit.
type Mode uint8

// The modes. In Flags, Stage means that no flag chose one.
const (
	Stage Mode = iota
	Apply
	Discard
	InPlace
)

func (m Mode) String() string {
	return [...]string{Stage: "stage", Apply: "apply", Discard: "discard", InPlace: "in-place"}[m]
}

// reach orders the modes by how readily a command's writes get to the project.
func (m Mode) reach() int {
	return [...]int{Discard: 0, Stage: 1, Apply: 2, InPlace: 2}[m]
}

// Flags is the last layer.
type Flags struct {
	// Hosts join the user's and the project's allowlists, where those exist.
	Hosts                []hostrule.Rule
	Allow, RW, Deny, Env []string
	Sockets, Devices     []string
	NoNetwork, Verbose   bool
	Secrets, Escalate    bool
	Mode                 Mode
	Backend              string
	// Commands is what the text runs, and Complete says that all of it was parsed.
	Commands []Command
	Complete bool
	// Literal has each command's words, if the text is nothing but such words.
	Literal [][]string
}
