package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

// Scope is the writable places under some targets. On the host that is the whole
// project too, since the second gate asks only about what lies outside it.
func (a *Attempt) Scope(targets []string) (scope history.Scope, unsaved error) {
	s := a.session
	if a.view != nil {
		scope = sandboxfs.Scope(a.view.plan, s.home(), s.Project, targets)
		unsaved = history.CheckReal(scope.Real)
		if unsaved != nil {
			scope.Real = nil
		}
		return scope, unsaved
	}
	protected := plan.Protected(a.input)
	scope.Real, unsaved = savable(slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return target == "/" }), protected)
	if slices.Contains(targets, "/") {
		unsaved = errors.New("what it may destroy outside the project is not known beforehand")
	}
	git, _ := locateGit(s.Project)
	whole, err := savable(append([]string{s.Project, cmp.Or(git.CommonDir, s.Project)}, scope.Real...), protected)
	if err == nil {
		scope.Real = whole
	}
	return scope, cmp.Or(unsaved, err)
}

// savable returns the outermost of those real paths that a checkpoint can take, and why it cannot take all.
func savable(paths, protected []string) (kept []string, unsaved error) {
	for _, path := range paths {
		if closed, found := overlap(path, protected); found {
			unsaved = fmt.Errorf("parcai never copies %s, so %s is not saved", closed, path)
		} else {
			kept = append(kept, path)
		}
	}
	kept = relpath.Outermost(kept)
	if err := history.CheckReal(kept); err != nil {
		return nil, err
	}
	return kept, unsaved
}

// overlap returns the closed path that holds a path, or lies in it.
func overlap(path string, closed []string) (string, bool) {
	for _, other := range closed {
		if relpath.MayHold(other, path) || relpath.MayHold(path, other) {
			return other, true
		}
	}
	return "", false
}

// Checkpoint saves some real paths, and what a command that destroyed the targets would lose in the clone and
// the private home. A session that has no clone yet gets the one that a command with this input would.
func (s *Session) Checkpoint(
	ctx context.Context, progress Progress, input plan.Input, targets, realPaths []string, label string,
) (clone.Outcome, []problem.Notice, error) {
	for i, path := range realPaths {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			return clone.Outcome{}, nil, problem.New("cannot save %s: %w", path, err).Hint("name a path that exists")
		}
		if closed, found := overlap(resolved, plan.Protected(input)); found {
			return clone.Outcome{}, nil, problem.New("cannot save %s: parcai never copies %s", path, closed).Hint("name only the paths that the command will change")
		}
		realPaths[i] = resolved
	}
	return s.step(ctx, progress, "checkpoint", new(ShapeOf(input)), func(c *clone.Clone) (clone.Outcome, error) {
		// A person names paths as the host does, whatever the backend.
		home := plan.Mount{Kind: plan.Writable, Private: true, Source: s.home(), Target: relpath.OnDisk(hostpath.Real(input.Home))}
		shown := plan.Plan{Mounts: append(clone.Mounts(s.cloneConfig(clone.Shape{}), clone.Overlay), home)}
		scope := sandboxfs.Scope(shown, s.home(), s.Project, targets)
		scope.Real = realPaths
		return c.Checkpoint(scope, s.masking.redact(label))
	})
}

// Checkpoint saves a point that undo returns to, for a running agent. It follows PrepareInAgent.
func (a *Attempt) Checkpoint(scope history.Scope, label string) error {
	s := a.session
	s.lock.recall()
	if err := s.openClone(ShapeOf(a.input)); err != nil {
		return err
	}
	_, err := s.clone.Checkpoint(scope, s.masking.redact(label))
	return err
}
