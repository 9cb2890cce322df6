package plan

import (
	"path/filepath"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/sys/environ"
)

// Capabilities is what a backend can do, as far as a plan depends on it.
type Capabilities struct {
	// Overlays says that it can show a folder copy-on-write.
	Overlays bool
	// OwnPaths says that it has no mounts, and can only open and close the host's paths.
	OwnPaths bool
}

// Input is everything that a command's view depends on, besides the host's files.
type Input struct {
	Policy policy.Policy
	// Capabilities are those of the policy's backend.
	Capabilities Capabilities
	// Project is a real path.
	Project string
	// Home is HOME's value, which may lead through a link, or not exist.
	Home string
	// OtherHomes have their credential paths protected too.
	OtherHomes []string
	// StateDir is parcai's own. SessionDir holds home/ and tmp/; the plan adds
	// caches/NAME/{upper,work} and, through Prepare, var-tmp/, network/ and stampFile.
	StateDir, SessionDir string
	// Clone is how the project and a linked worktree's git folder appear. It is
	// unused with policy.InPlace.
	Clone []Mount
	// InPlaceReadOnly lists existing paths to show read-only with policy.InPlace.
	InPlaceReadOnly []string
	// Environ is the caller's environment.
	Environ []string
	// Command is the command's text, if it is known.
	Command string
	// Vetted names the variables of Environ whose secrets are fakes already, or are to stay real.
	Vetted map[string]bool
	// CAPEM is parcai's CA certificate, set when the proxy may have to open TLS.
	CAPEM []byte
	// SwapPorts are the ports of the hosts that secrets are bound to, sorted.
	SwapPorts []uint16
	// Fake stands a fake in for a credential in a file of the user's own, which the proxy then swaps
	// toward hosts. It is nil unless secrets are masked.
	Fake func(file, name, value string, hosts []hostrule.Rule) (string, error)
	// Fakes lists what the command has in place of secrets. It may be nil.
	Fakes func() []Fake
	// MaskedFiles has a masked copy for each secret file that is shown from the host, by its real path.
	MaskedFiles map[string]string
	// Git is what the daemon does for the command's git.
	Git Git
	UID int

	shared *host
}

// ForOneCommand returns an Input whose uses share what they learn of the host's
// files, which makes them quicker. It serves one goroutine, and one command's start.
func (in Input) ForOneCommand() Input {
	const typicalLookups = 224
	in.shared = newHost(disk{})
	in.shared.seen = make(map[string]file, typicalLookups)
	return in
}

// ReadSettings calls Fake for each credential in the user's settings.
func (in Input) ReadSettings() { in.settings(in.host()) }

func (in Input) host() *host {
	if in.shared != nil {
		return in.named(in.shared)
	}
	return in.named(newHost(disk{}))
}

// named returns h with paths as the backend's filesystem names them.
func (in Input) named(h *host) *host {
	if in.Capabilities.OwnPaths {
		return h.asMac()
	}
	return h
}

// spelled returns a real path as it is spelled on disk.
func (in Input) spelled(h *host, path string) string {
	if in.Capabilities.OwnPaths {
		path, _ = h.resolve(path)
	}
	return path
}

func (in Input) privateTmp() string { return filepath.Join(in.SessionDir, "tmp") }

func (in Input) inPlace() bool { return in.Policy.Mode == policy.InPlace }

func (in Input) privateHome() string { return filepath.Join(in.SessionDir, "home") }

func (in Input) privateVarTmp() string { return filepath.Join(in.SessionDir, "var-tmp") }

// Getenv returns a variable as the policy sets it, else as the caller has it.
func (in Input) Getenv(name string) string {
	if value, ok := environ.Lookup(in.Policy.Env, name); ok {
		return value
	}
	return environ.Get(in.Environ, name)
}
