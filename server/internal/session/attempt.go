package session

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

// Attempt is one try at starting a command. It holds the session's lock throughout, so nothing else
// starts between the gate's look and the start. Prepare, PrepareInAgent or Inspect comes first.
// From then on the lock is lent to readers, and a method that changes the session recalls it.
type Attempt struct {
	// Request is the command's circumstances, for analysis. It lacks the command itself.
	risk.Request

	session *Session
	// view is nil on the host.
	view  *view
	input plan.Input
	files *sandboxfs.View
	// box is where git runs. If it is nil, one is launched when needed.
	box     *sandbox
	gitTime time.Duration
	// guard is what Save has kept, until an activity takes it over.
	guard *history.Guard

	// These are set by Prepare. owner is whose the staged changes were before.
	run     *Run
	command executor.Command
	owner   owner
}

// Stale is a failure that a new attempt may not meet: its sandbox was out of date, or killed a moment ago.
type Stale struct{ error }

func (s Stale) Unwrap() error { return s.error }

// Attempt takes steps under the session's lock. Their error becomes a Stale if another try may help.
func (s *Session) Attempt(ctx context.Context, progress Progress, steps func(*Attempt) error) ([]problem.Notice, error) {
	return s.do(ctx, progress, func() (err error) {
		a := &Attempt{session: s}
		defer func() {
			s.lock.recall()
			if a.box != nil {
				a.box.starting = false
			}
			if a.files != nil {
				a.files.Close()
			}
			if a.run != nil && a.run.Process == nil {
				err = a.rollBack(err)
			}
			if a.guard != nil && s.clone != nil {
				s.clone.Unguard(a.guard)
			}
		}()
		return steps(a)
	})
}

// Prepare readies the clone, the sandbox and the process of a command.
func (a *Attempt) Prepare(request Request) error {
	s := a.session
	a.run = &Run{session: s, mode: request.Input.Policy.Mode, caller: request.Caller, hostCwd: request.HostCwd, calls: map[string]*call{}}
	a.run.isAgent = request.IsAgent && !agent.IsShell(request.Command.Argv[0])
	a.run.activity = &history.Activity{Label: request.Label, Turn: request.Turn, Idle: request.Idle}
	a.run.lasts = request.Idle
	if request.Live {
		a.run.live = &live{}
	}
	a.command, a.owner = request.Command, s.staging.owner
	s.record.Used = time.Now()
	var notices []problem.Notice
	s.git, notices = locateGit(s.Project)
	s.notices.add(notices...)
	if request.Escalate {
		return a.prepareOnHost(request)
	}
	shape, err := a.prepareProject(&request.Input)
	if err != nil {
		return err
	}
	s.makeScratchFolder(request.Input, request.ScratchFolder)
	if err := s.planBrokers(&request.Input); err != nil {
		return err
	}
	unmasked := request.Input
	if request.Input.Policy.Masks() {
		if err := a.maskCommand(&request.Input); err != nil {
			return err
		}
	}
	if err := s.manager.addCA(&request.Input); err != nil {
		return err
	}
	unmasked.SwapPorts = request.Input.SwapPorts
	if a.run.view, err = a.planView(request, shape); err != nil {
		return err
	}
	if err := a.prepareSandbox(request, unmasked); err != nil {
		return err
	}
	a.box, a.run.box.starting = a.run.box, true
	a.locate(a.run.view, request.Input, a.command.Dir, a.command.Env)
	return nil
}

// prepareProject makes the clone current, decides on masking, and checks that the mode may start.
func (a *Attempt) prepareProject(input *plan.Input) (shape clone.Shape, err error) {
	s := a.session
	mode, shape := input.Policy.Mode, ShapeOf(*input)
	// Now, so that a new session's record is written once.
	if mode == policy.Stage && s.life == named {
		if err := s.staging.set(forReview); err != nil {
			return shape, err
		}
	}
	if mode == policy.InPlace {
		err = s.materialise()
	} else {
		err = s.openLocatedClone(shape)
	}
	if err != nil {
		return shape, err
	}
	// Strict masking stays on once a command has asked for it, and the clone remembers that even where the record is lost.
	shape.Masking = shape.Masking || s.record.Secrets || mode != policy.InPlace && s.clone.Masking()
	input.Policy.Secrets = shape.Masking
	if mode != policy.InPlace {
		if err := s.clone.Reshape(shape, s.pool.makeWayFor); err != nil {
			return shape, err
		}
	}
	if err := plan.CheckMasking(*input); err != nil {
		return shape, err
	}
	if input.Policy.Masks() {
		// Before the refresh, so that files are masked by all that is known now.
		changed, err := s.masking.teach(input)
		if changed {
			s.masking.real.stamps = nil
		}
		if changed && s.clone != nil {
			s.clone.Remask()
		}
		if err != nil {
			return shape, err
		}
	}
	if mode == policy.InPlace {
		return shape, nil
	}
	// Before the refresh, so that whatever the host does after it is followed.
	s.follower.inUse.Store(true)
	if err := s.clone.Refresh(); err != nil {
		return shape, err
	}
	s.lastBackend = input.Policy.Backend
	s.clone.RebaseGit()
	return shape, s.staging.claim(s.clone, mode, a.run.flag())
}

// maskCommand gives a command fakes, and keeps strict masking on for the session.
func (a *Attempt) maskCommand(input *plan.Input) (err error) {
	s, vault := a.session, a.session.masking.vault.Load()
	var c *clone.Clone
	if input.Policy.Mode != policy.InPlace {
		c, err = s.clone, s.clone.CheckMasks()
	}
	if err == nil && input.Policy.Secrets {
		err = s.masking.seal(s.clone, *input, s.home())
	}
	if err == nil && input.Policy.Secrets && !s.record.Secrets {
		s.record.Secrets = true
		err = s.save()
	}
	if err != nil {
		return err
	}
	notices, err := s.masking.real.cover(vault, s.masking.copiesDir(), c, s.git, input)
	s.notices.add(notices...)
	if err != nil {
		return err
	}
	if len(vault.Retired()) > 0 && !s.pool.busy(everySandbox) {
		vault.DropRetired()
	}
	a.run.covered = s.masking.real.stamps
	s.masking.known = vault.Secrets()
	return maskInput(vault, &s.masking.swaps, input)
}

func (a *Attempt) planView(request Request, shape clone.Shape) (*view, error) {
	var kind clone.Kind
	if request.Input.Policy.Mode != policy.InPlace {
		kind = a.session.clone.Kind()
	}
	return planView(request, a.session.cloneConfig(shape), kind)
}

func (a *Attempt) prepareSandbox(request Request, unmasked plan.Input) (err error) {
	run, command := a.run, &a.command
	if err := plan.Prepare(run.view.input); err != nil {
		return err
	}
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
		run.isShell = script == nil && !run.view.inPlace()
	}
	if run.box, err = a.session.pool.sandboxFor(run.view.plan, unmasked, a.session.clone); err != nil {
		return err
	}
	command.Env = run.view.plan.WithProxy(command.Env, run.box.ProxyURL(), run.box.Diverts())
	if err := a.attachBrokers(); err != nil {
		return err
	}
	return run.surround()
}

// Inspect readies only the analysis. It leaves the session's masking, denials and processes as they are.
func (a *Attempt) Inspect(request Request) error {
	if request.Escalate {
		a.locate(nil, request.Input, request.hostDir(), request.hostEnv())
		return nil
	}
	s := a.session
	request.Input.Policy.Secrets = false
	shape := ShapeOf(request.Input)
	s.git, _ = locateGit(s.Project)
	if request.Input.Policy.Mode != policy.InPlace {
		if err := s.openLocatedClone(shape); err != nil {
			return err
		}
		if err := s.clone.Refresh(); err != nil {
			return err
		}
	}
	v, err := a.planView(request, shape)
	if err == nil {
		a.locate(v, request.Input, v.cwd, v.env)
	}
	return err
}

// locate fills in the circumstances of a command with this folder and these variables. It ends a preparation.
func (a *Attempt) locate(v *view, input plan.Input, dir string, env []string) {
	a.view, a.input = v, input
	a.Request = risk.Request{Env: env, Dir: dir, Home: input.Home, Real: []string{"/"}}
	if home, err := filepath.EvalSymlinks(a.Home); err == nil {
		a.Home = home
	}
	if v != nil {
		a.NoNetwork, a.Real = v.plan.NoNetwork, sandboxfs.RealPaths(v.plan)
	}
	a.files, a.Project = a.session.filesOf(v)
	a.View = viewWithGit{a.files, a}
	a.session.lock.lend()
}

// filesOf opens the files as a command finds them, and says where it finds the project.
func (s *Session) filesOf(v *view) (files *sandboxfs.View, project string) {
	switch {
	case v == nil:
		return sandboxfs.Host(), s.Project
	case v.inPlace():
		return sandboxfs.Confined(v.plan, nil, s.home()), v.plan.Project
	}
	return sandboxfs.Confined(v.plan, func(overlay string) (*nofollow.Dir, error) {
		resume := s.lock.recall()
		defer resume()
		return s.clone.OpenView(overlay)
	}, s.home()), v.plan.Project
}

// Start starts what Prepare has readied. With an agent, the command starts that agent.
func (a *Attempt) Start(with *Agent) (_ *Run, err error) {
	s, run := a.session, a.run
	s.lock.recall()
	if run.isAgent {
		if err := s.noteAgent(); err != nil {
			return nil, err
		}
	}
	switch {
	case run.view == nil:
		run.box, err = s.pool.hostBox()
	case with != nil:
		err = a.receive(with)
	case run.isShell:
		s.receiveShell(run, &a.command)
	}
	if err != nil {
		return nil, err
	}
	run.activity.BesideJob = len(s.pool.runs) > 0 && s.hasJob(0)
	a.enter(run, run.activity)
	run.box.traffic.join(run)
	if run.Process, err = run.box.Start(a.command); err != nil {
		run.box.traffic.leave(run)
		run.dismissGuest()
		run.end(run.activity)
		s.leave()
		return nil, err
	}
	s.pool.runs[run], run.processes = true, 1
	if a.command.Terminal != nil {
		run.processes++
	}
	if v := run.view; v != nil {
		s.notices.add(v.notices...)
		if v.input.Policy.Verbose {
			s.notices.add(v.verboseNotices(run.box.Gaps())...)
		}
	}
	if onClone(run.box) {
		s.staging.admit(run)
		run.meetPeers()
		if run.lasts {
			s.afterOthers()
		}
		if s.clone.NeedsPolling() {
			s.scheduleFollow()
		}
	}
	return run, nil
}

func (a *Attempt) rollBack(err error) error {
	s, run := a.session, a.run
	if errors.Is(err, executor.ErrNoDir) && run.view != nil {
		err = problem.New("%w", err).Hint("it is not in the sandbox: see `parcaictl status` for a staged deletion, add --allow, or choose another --cwd")
	}
	// A command that never ran has no claim on what is staged.
	err = errors.Join(err, s.staging.set(a.owner))
	stale := errors.Is(err, executor.ErrStale)
	if run.view != nil && run.box != nil && (stale || isClosed(run.box.Done())) {
		run.box.key, stale = "", true
	}
	// A holder that was killed a moment ago is found dead only by using it.
	if err != nil && (stale || s.pool.holderDied()) {
		return Stale{err}
	}
	return err
}
