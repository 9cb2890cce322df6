package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

const (
	// gitPatience bounds all of one scene's calls of git together.
	gitPatience  = 3 * time.Second
	maxGitOutput = 8 << 20
)

// Scene is where a command is about to run. It is valid only in the call that gets
// it, during which nothing else starts in the session.
type Scene struct {
	// Request lacks the command itself.
	risk.Request
	session *Session
	// view is nil on the host.
	view  *view
	input plan.Input
	// box is where git runs. If it is nil, one is launched when needed.
	box        *sandbox
	gitTime    time.Duration
	checkpoint uint64
}

type viewWithGit struct {
	*sandboxfs.View
	scene *Scene
}

func (v viewWithGit) Git(dir string, args ...string) ([]byte, error) { return v.scene.git(dir, args) }

// show passes the scene of a command to judge, with the command's folder and variables.
func (sc *Scene) show(dir string, env []string, judge func(*Scene) error) error {
	s := sc.session
	sc.Request = risk.Request{Env: env, Dir: dir, Project: s.Project, Home: sc.input.Home, Real: []string{"/"}}
	if home, err := filepath.EvalSymlinks(sc.Home); err == nil {
		sc.Home = home
	}
	files := sandboxfs.Host()
	if v := sc.view; v != nil {
		files = sandboxfs.Confined(v.plan, s.cloneOf(v), s.home())
		sc.Project, sc.NoNetwork, sc.Real = v.plan.Project, v.plan.NoNetwork, sandboxfs.RealPaths(v.plan)
	}
	defer files.Close()
	sc.View = viewWithGit{files, sc}
	return judge(sc)
}

func (s *Session) home() string { return filepath.Join(s.Dir, "home") }

func (s *Session) cloneOf(v *view) *clone.Clone {
	if v.inPlace() {
		return nil
	}
	return s.clone
}

// Examine shows the scene that a command would get. It leaves the session's masking,
// denials and processes as they are.
func (s *Session) Examine(ctx context.Context, request Request, judge func(*Scene) error) ([]problem.Notice, error) {
	return s.do(ctx, nil, func() (err error) {
		scene := &Scene{session: s, input: request.Input}
		if request.Escalate {
			return scene.show(request.hostDir(), request.hostEnv(), judge)
		}
		request.Input.Policy.Secrets = false
		shape := ShapeOf(request.Input)
		var kind clone.Kind
		if s.git, _ = LocateGit(s.Project); request.Input.Policy.Mode != policy.InPlace {
			if err := s.openLocatedClone(shape); err != nil {
				return err
			}
			if err := s.clone.Refresh(); err != nil {
				return err
			}
			kind = s.clone.Kind()
		}
		if scene.view, err = planView(request, s.cloneConfig(shape), kind); err != nil {
			return err
		}
		return scene.show(scene.view.cwd, scene.view.env, judge)
	})
}

// launchForGit starts a sandbox that shows the scene's project, with no network and no real writes outside it.
func (sc *Scene) launchForGit() (*sandbox, error) {
	s, input := sc.session, sc.input
	input.Policy.Allow, input.Policy.RW = slices.Concat(input.Policy.Allow, input.Policy.RW), nil
	input.Policy.NoNetwork, input.Policy.Secrets, input.Policy.Mode = true, false, policy.InPlace
	var kind clone.Kind
	if sc.view != nil && !sc.view.inPlace() {
		input.Policy.Mode, kind = policy.Stage, s.clone.Kind()
	}
	if err := s.materialise(); err != nil {
		return nil, err
	}
	// What is said of this sandbox is nothing to the caller.
	defer func(before []problem.Notice) { s.notices = before }(s.notices)
	v, err := planView(Request{Input: input}, s.cloneConfig(ShapeOf(input)), kind)
	if err == nil {
		err = plan.Prepare(v.input)
	}
	if err != nil {
		return nil, err
	}
	return s.sandboxFor(v.plan, input)
}

// git runs in a sandbox, since a repository's settings can make it start programs.
func (sc *Scene) git(dir string, args []string) (_ []byte, err error) {
	if sc.gitTime >= gitPatience {
		return nil, context.DeadlineExceeded
	}
	if sc.box == nil {
		if sc.box, err = sc.launchForGit(); err != nil {
			return nil, err
		}
	}
	output, started := &boundedBuffer{}, time.Now()
	defer func() { sc.gitTime += time.Since(started) }()
	process, err := sc.box.Start(executor.Command{
		Argv: append([]string{"git", "-c", "core.fsmonitor=false"}, args...),
		Env:  []string{"PATH=/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin", "HOME=" + sc.Home, "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"},
		Dir:  dir, Umask: 0o022, Stdout: output, Stderr: &boundedBuffer{},
	})
	if err != nil {
		return nil, err
	}
	process.Stdin().Close()
	defer time.AfterFunc(gitPatience-sc.gitTime, process.Kill).Stop()
	ended, err := process.Wait()
	if err == nil && (ended != executor.Exit{} || output.overflowed) {
		err = fmt.Errorf("git %s failed, or said too much", args[0])
	}
	return output.kept.Bytes(), err
}

type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.overflowed = b.overflowed || b.kept.Len()+len(data) > maxGitOutput; b.overflowed {
		return 0, bytes.ErrTooLarge
	}
	return b.kept.Write(data)
}

// Scope is the writable places under some targets. On the host that is the whole
// project too, since the second gate asks only about what lies outside it.
func (sc *Scene) Scope(targets []string) (scope clone.CheckpointOptions, unsaved error) {
	s := sc.session
	if sc.view != nil {
		scope = sandboxfs.Scope(sc.view.plan, s.home(), s.Project, targets)
		if unsaved = clone.CheckReal(scope.Real); unsaved != nil {
			scope.Real = nil
		}
		return scope, unsaved
	}
	protected := plan.Protected(sc.input)
	scope.Real, unsaved = savable(slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return target == "/" }), protected)
	if slices.Contains(targets, "/") {
		unsaved = errors.New("what it may destroy outside the project is not known beforehand")
	}
	whole, err := savable(append([]string{s.Project, cmp.Or(s.git.CommonDir, s.Project)}, scope.Real...), protected)
	if err == nil {
		scope.Real = whole
	}
	return scope, cmp.Or(unsaved, err)
}

// savable returns the outermost of those real paths that a checkpoint can take, and why it cannot take all.
func savable(paths, protected []string) (kept []string, unsaved error) {
	for _, path := range paths {
		if i := slices.IndexFunc(protected, func(closed string) bool { return relpath.MayHold(closed, path) || relpath.MayHold(path, closed) }); i >= 0 {
			unsaved = fmt.Errorf("parcai never copies %s, so %s is not saved", protected[i], path)
		} else {
			kept = append(kept, path)
		}
	}
	kept = clone.Outermost(kept)
	if err := clone.CheckReal(kept); err != nil {
		return nil, err
	}
	return kept, unsaved
}

// Save makes the command's checkpoint, unless it has one or the scope is empty.
func (sc *Scene) Save(scope clone.CheckpointOptions, label string) error {
	s := sc.session
	if sc.checkpoint != 0 || len(scope.Clone)+len(scope.Home)+len(scope.Real) == 0 {
		return nil
	}
	if err := s.openClone(ShapeOf(sc.input)); err != nil {
		return err
	}
	// An automatic apply or discard is undone together with its checkpoint, so it needs its own.
	if mode := sc.input.Policy.Mode; mode != policy.Apply && mode != policy.Discard {
		if sc.checkpoint = s.clone.Covering(scope); sc.checkpoint != 0 {
			return nil
		}
	}
	scope.Label, scope.Automatic = label, true
	outcome, err := s.clone.Checkpoint(scope)
	if err == nil {
		sc.checkpoint = outcome.Step.ID
	}
	return err
}
