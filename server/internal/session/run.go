package session

import (
	"context"
	"errors"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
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
	// Notify hears of refused connections and published ports until Finish. It must not block.
	Notify func(problem.Notice)
	// Caller, if set, is asked about unlisted hosts.
	Caller *inbox.Party
	// Gate, if set, is called just before the command would start. An error from it stops that.
	Gate func(*Scene) error
	// Agent is set if Command starts a known coding agent.
	Agent *Agent
	// Escalate runs the command on the host. It needs a Gate.
	Escalate bool
}

// Run is a command that has started. Finish must follow its exit.
type Run struct {
	*executor.Process
	// Checkpoint is the step that was saved for it, or 0. Finish drops one that was not needed.
	Checkpoint uint64
	// AtStake are files that Finish looks for. A relative name starts at the project.
	AtStake []string

	session *Session
	box     *sandbox
	// view is nil on the host.
	view    *view
	mode    policy.Mode
	label   string
	hostCwd string
	started time.Time
	// cwdFile is where the host finds the script's last folder, if that was asked.
	cwdFile  string
	finished bool

	// These are guarded by the session's turn.
	// mixed says that a command with another mode wrote to the clone at the same time.
	mixed        bool
	endedBecause string
	guest        *guest
}

// Start runs a command in the session.
func (s *Session) Start(ctx context.Context, request Request, progress Progress) (run *Run, notices []problem.Notice, err error) {
	notices, err = s.do(ctx, progress, func() error {
		forReview := s.record.ForReview
		// A holder that was killed a moment ago is found dead only by using it.
		if run, err = s.start(request); err != nil && s.holder != nil && isClosed(s.holder.Done()) {
			s.forgetTheDead()
			request.Input = request.Input.ForOneCommand()
			run, err = s.start(request)
		}
		if err != nil {
			// A command that never ran has no claim on what is staged.
			return errors.Join(err, s.setForReview(forReview))
		}
		return nil
	})
	return run, notices, err
}

func (s *Session) start(request Request) (*Run, error) {
	if request.Escalate {
		return s.startOnHost(request)
	}
	run := &Run{session: s, mode: request.Input.Policy.Mode, label: request.Label, hostCwd: request.HostCwd}
	request.Input.Policy.Secrets = request.Input.Policy.Secrets || s.record.Secrets
	shape := ShapeOf(request.Input)
	if err := s.prepareProject(request.Input, shape); err != nil {
		return nil, err
	}
	// The clone remembers masking even where the session's record is lost.
	masking := run.mode != policy.InPlace && s.clone.Masking()
	request.Input.Policy.Secrets = request.Input.Policy.Secrets || masking
	unmasked := request.Input
	if masking {
		if err := s.maskRequest(&request); err != nil {
			return nil, err
		}
	}
	// A stale sandbox is replaced, and so is one that was killed a moment ago.
	const attempts = 3
	var err error
	for range attempts {
		if err = s.launch(run, request, unmasked, shape); err == nil {
			s.admit(run)
			return run, nil
		}
		if run.box != nil && (errors.Is(err, executor.ErrStale) || isClosed(run.box.Done())) {
			run.box.key = ""
		} else if !errors.Is(err, executor.ErrStale) {
			break
		}
		request.Input = request.Input.ForOneCommand()
	}
	run.dropIdleCheckpoint()
	if errors.Is(err, executor.ErrNoDir) {
		err = problem.New("%w", err).Hint("it is not in the sandbox: see `parcaictl status` for a staged deletion, add --allow, or choose another --cwd")
	}
	return nil, err
}

// prepareProject makes the view of the project current, and checks that the mode may start.
func (s *Session) prepareProject(input plan.Input, shape clone.Shape) error {
	mode := input.Policy.Mode
	s.record.Used = time.Now()
	var notices []problem.Notice
	s.git, notices = LocateGit(s.Project)
	s.notices = append(s.notices, notices...)
	if mode == policy.InPlace {
		return s.materialise()
	}
	// Now, so that a new session's record is written once.
	if mode == policy.Stage && !s.stored {
		if err := s.setForReview(true); err != nil {
			return err
		}
	}
	if err := s.openLocatedClone(shape); err != nil {
		return err
	}
	if err := s.clone.Reshape(shape, s.makeWayFor); err != nil {
		return err
	}
	if s.clone.Masking() {
		if err := s.teachVault(input); err != nil {
			return err
		}
	}
	if err := s.clone.Refresh(); err != nil {
		return err
	}
	return s.claimClone(mode)
}

func (s *Session) launch(run *Run, request Request, unmasked plan.Input, shape clone.Shape) (err error) {
	var kind clone.Kind
	if run.mode != policy.InPlace {
		kind = s.clone.Kind()
	}
	if run.view, err = planView(request, s.cloneConfig(shape), kind); err != nil {
		return err
	}
	if err := plan.Prepare(run.view.input); err != nil {
		return err
	}
	command := request.Command
	command.Env, command.Dir = run.view.env, run.view.cwd
	if len(command.Argv) == 0 {
		var settings []string
		script, err := run.frame(request.Script, request.Frame)
		if err != nil {
			return err
		}
		if command.Argv, settings, err = plan.Shell(run.view.input, run.view.plan, request.Shell, script); err != nil {
			return err
		}
		command.Env = plan.MergeEnv(command.Env, settings)
	}
	if run.box, err = s.sandboxFor(run.view.plan, unmasked); err != nil {
		return err
	}
	if err := run.surround(); err != nil {
		return err
	}
	if url := run.box.ProxyURL(); url != "" {
		command.Env = plan.MergeEnv(command.Env, plan.ProxySettings(url))
	}
	if request.Gate != nil {
		scene := &Scene{session: s, view: run.view, input: run.view.input, box: run.box, checkpoint: run.Checkpoint}
		err := scene.show(command.Dir, command.Env, request.Gate)
		if run.Checkpoint = scene.checkpoint; err != nil {
			return err
		}
	}
	if request.Agent != nil {
		if err := s.receive(run, request.Agent, &command); err != nil {
			return err
		}
	}
	run.started = time.Now()
	run.box.audience.join(run, request)
	if run.Process, err = run.box.Start(command); err != nil {
		run.box.audience.leave(run)
		run.dismissGuest()
	}
	return err
}

func (s *Session) admit(run *Run) {
	s.notices = append(s.notices, run.view.notices...)
	if run.view.input.Policy.Verbose {
		s.notices = append(s.notices, run.view.verboseNotices(run.box.Gaps())...)
	}
	for other := range s.runs {
		if other.mode != run.mode && onClone(other.box) && onClone(run.box) {
			other.mixed, run.mixed = true, true
		}
	}
	s.runs[run] = true
	s.mayLinger = s.mayLinger || run.mode == policy.Stage || run.mode == policy.Discard
	if onClone(run.box) {
		s.inUse.Store(true)
		// For what the host did between the refresh and now.
		s.scheduleFollow()
	}
}

// Explain names the rule behind a failure that the end of the command's output shows.
func (r *Run) Explain(outputTail []byte) (problem.Notice, bool) {
	if r.view == nil {
		return problem.Notice{}, false
	}
	return r.view.plan.Explain(r.view.input.ForOneCommand(), outputTail, r.view.cwd)
}
