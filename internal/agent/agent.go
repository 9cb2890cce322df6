// Package agent knows how each coding agent runs inside the sandbox: what it
// must see, where its state lies, and how its commands reach the gate.
package agent

import (
	"io"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
)

// Preset describes one agent.
type Preset struct{ Name string }

// Unknown is any other program.
var Unknown Preset

// Find returns the preset of a program, by its base name.
func Find(argv0 string) (Preset, bool) { return Unknown, false }

// Grants returns what the agent must read and reach.
func (p Preset) Grants(environ []string, home, cwd, argv0 string) (allow []string, hosts []hostrule.Rule) {
	return nil, nil
}

// Place is where an agent is about to start.
type Place struct {
	Argv, Env   []string
	RealHome    string
	PrivateHome string
	HomeInside  string
	Logins      string
	Hook        []string
	Mask        func(name string, content []byte) ([]byte, error)
}

// Stay is one run of an agent.
type Stay struct {
	Argv, Env []string
	Notices   []problem.Notice
}

// Enter prepares the private home.
func (p Preset) Enter(place Place) (Stay, error) { return Stay{Argv: place.Argv, Env: place.Env}, nil }

// Sync shares the login.
func (s Stay) Sync() error { return nil }

// Leave ends the stay.
func (s Stay) Leave() error { return nil }

// The two things that a guest can ask for.
const (
	OpJudge      = "judge"
	OpCheckpoint = "checkpoint"
)

// Request is what a guest sends.
type Request struct {
	Op      string
	Command string
	Dir     string
	Env     []string
	Label   string
}

// Reply answers a Request.
type Reply struct {
	Allowed bool
	Reason  string
}

// Guest is the agent's pre-tool hook.
func Guest(socket, name string, stdin io.Reader, stdout, stderr io.Writer) int { return 2 }
