package session

import (
	"errors"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/server/internal/inbox"
)

// ErrRefused says that a command could have run, and was not let.
var ErrRefused = errors.New("refused")

// Request is a command to run: Command.Argv if set, else Script, else an interactive shell.
type Request struct {
	// Input lacks only what the session knows: how the project appears.
	Input plan.Input
	// Command's Env and Dir are filled in.
	Command executor.Command
	Script  *string
	Shell   string
	Frame   Frame
	// HostCwd is the caller's folder, and Cwd the one it asked for, if any.
	HostCwd, Cwd string
	// Label names the command in the timeline.
	Label string
	// Caller, if set, is asked about unlisted hosts.
	Caller *inbox.Party
	// Escalate runs the command on the host.
	Escalate bool
}

// Run is a command that has started. Finish must follow its exit.
type Run struct {
	*executor.Process
	// Checkpoint is the step that was saved for it, or 0. Finish drops one that was not needed.
	Checkpoint uint64
	// AtStake are files that Finish looks for. A relative name starts at the project.
	AtStake []string
	// Events has the refused connections and published ports, until Finish.
	Events *events.Queue

	session *Session
	box     *sandbox
	// view is nil on the host.
	view    *view
	mode    policy.Mode
	label   string
	caller  *inbox.Party
	hostCwd string
	started time.Time
	// cwdFile is where the host finds the script's last folder, if that was asked.
	cwdFile  string
	finished bool

	// These are guarded by the session's lock.
	// mixed says that a command with another mode wrote to the clone at the same time.
	mixed        bool
	endedBecause string
	guest        *guest
}

// Explain names the rule behind a failure that the end of the command's output shows.
func (r *Run) Explain(outputTail []byte) (problem.Notice, bool) {
	if r.view == nil {
		return problem.Notice{}, false
	}
	return r.view.plan.Explain(r.view.input.ForOneCommand(), outputTail, r.view.cwd)
}
