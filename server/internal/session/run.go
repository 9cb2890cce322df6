package session

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/server/internal/broker/hold"
	"github.com/parcai/parcai/server/internal/broker/remote"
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
	// Turn is the agent's turn that it belongs to, if any.
	Turn string
	// Idle says that it is a shell or an agent, which mostly waits for its user.
	Idle bool
	// ScratchFolder, if set, is where an agent on the host keeps scratch files.
	ScratchFolder string
	// Live applies after each step, and not only at the end.
	Live bool
	// IsAgent says that Argv names a coding agent.
	IsAgent bool
	// Caller, if set, is asked about unlisted hosts.
	Caller *inbox.Party
	// Escalate runs the command on the host.
	Escalate bool
}

// Run is a command that has started. Finish must follow its exit.
type Run struct {
	*executor.Process
	// AtStake are files that Finish looks for. A relative name starts at the project.
	AtStake []string
	// Events has what the proxy and the brokers have to tell, until Finish.
	Events *events.Queue

	session *Session
	box     *sandbox
	// view is nil on the host.
	view    *view
	mode    policy.Mode
	caller  *inbox.Party
	hostCwd string
	// cwdFile is where the host finds the script's last folder, if that was asked.
	cwdFile  string
	finished bool
	// covered has the stamps that the originals of its MaskedFiles had at its start.
	covered map[string]nofollow.Stamp
	// agreed are the pushes that the command may make from its start.
	agreed []remote.Agreed
	// agreedRequests is the same for publications and deletions.
	agreedRequests hold.Agreed
	isAgent        bool
	// isShell marks an interactive shell on the clone, and hasHooks one that tells of its lines.
	isShell  bool
	hasHooks atomic.Bool
	// explained says that a broker has told why it failed, which a guess from the output would contradict.
	explained atomic.Bool

	// lasts marks a shell or an agent.
	lasts bool

	// processes is how many it has at least: its own, and on a terminal the keeper of that.
	processes int

	// These are guarded by the session's lock.
	endedBecause string
	guest        *guest
	activity     *history.Activity
	// calls are those of a shell or an agent that have not ended, by id.
	calls    map[string]*call
	hadCalls bool
	// hadTurns says that it made calls before its present turn.
	hadTurns bool
	// turns are all that it has had, and met the shells and agents that have run beside it.
	turns []string
	met   []*Run
	// live is nil unless it applies after each step.
	live *live
}

// Explain names the rule behind a failure that the end of the command's output shows.
func (r *Run) Explain(outputTail []byte) (problem.Notice, bool) {
	if r.view == nil || r.explained.Load() {
		return problem.Notice{}, false
	}
	return r.view.plan.Explain(r.view.input.ForOneCommand(), outputTail, r.view.cwd)
}

// Result is what followed a command's exit.
type Result struct {
	// Outcome is that of the automatic apply or discard, if there was one.
	Outcome *clone.Outcome
	// Step has what the command changed, or is 0.
	Step uint64
	// Staged says that changes are staged, if that was asked.
	Staged   bool
	Contacts Contacts
	// Survivors are the files at stake that the command left in their places.
	Survivors []string
}

// Finish settles the command's changes as its mode says. That is done even when
// the caller has left.
func (r *Run) Finish(reportStaged bool, progress Progress) (result Result, notices []problem.Notice, err error) {
	s := r.session
	r.finished = true
	result.Contacts = r.box.traffic.leave(r)
	notices, err = s.do(context.Background(), progress, func() error {
		delete(s.pool.runs, r)
		defer func() { r.met = nil }() // Or runs that overlap would keep one another in memory.
		r.dismissGuest()
		r.box.used, s.record.Used = time.Now(), time.Now()
		if r.endedBecause != "" {
			r.forgetCalls()
			s.notices.tell("`parcaictl status` shows what it left staged", "the command was ended because %s", r.endedBecause)
			return nil
		}
		r.tellOfUncovered()
		s.pool.leaveDatabases()
		result.Survivors = r.survivors()
		r.endAll()
		r.tellOfLiveSteps()
		if r.mode == policy.InPlace {
			result.Step = r.activity.Step
			return r.noticeOutside()
		}
		if s.clone == nil {
			return errNoHolder
		}
		result.Outcome, err = s.staging.settle(s.clone, r)
		s.leave()
		result.Step = r.activity.Step
		if err != nil {
			return err
		}
		s.afterOthers()
		if err := r.tellOfOthersWork(result.Outcome != nil); err != nil {
			return err
		}
		if result.Outcome != nil && r.mode == policy.Apply {
			result.Outcome.Left, err = s.clone.LeftOutside(result.Outcome.Left)
		} else if r.mode != policy.Discard {
			err = r.noticeOutside()
		}
		if err != nil || !reportStaged {
			return err
		}
		result.Staged, err = s.clone.HasChanges()
		return err
	})
	return result, notices, err
}

// Abandon ends a command that a panic kept from Finish, and leaves its changes staged.
func (r *Run) Abandon() {
	if r.finished {
		return
	}
	r.Kill()
	r.box.traffic.leave(r)
	r.session.inBackground("end an abandoned command", func() error {
		delete(r.session.pool.runs, r)
		r.dismissGuest()
		r.endAll()
		r.session.leave()
		return r.session.staging.leaveStaged()
	})
}

func (r *Run) survivors() (names []string) {
	if len(r.AtStake) == 0 {
		return nil
	}
	files, project := r.session.filesOf(r.view)
	defer files.Close()
	for _, name := range r.AtStake {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(project, name)
		}
		if _, exists := files.Type(path); exists {
			names = append(names, name)
		}
	}
	return names
}

// surround tells the clone, if it is open, where the command writes outside the project.
func (r *Run) surround() error {
	if r.view == nil || r.session.clone == nil {
		return nil
	}
	return r.session.clone.Surround(r.view.plan.Outside(r.view.input))
}

// noticeOutside tells of what the command wrote outside the project. A command in
// place needs a clone for that, and for nothing else.
func (r *Run) noticeOutside() error {
	s := r.session
	if r.view == nil {
		return nil
	}
	if r.mode == policy.InPlace {
		if s.clone == nil {
			if !clone.WroteOutside(r.view.config, r.view.plan.Outside(r.view.input)) {
				return nil
			}
			if err := s.openClone(r.view.config.Shape); err != nil {
				return err
			}
		}
		if err := r.surround(); err != nil {
			return err
		}
	}
	return s.clone.NoticeOutside()
}
