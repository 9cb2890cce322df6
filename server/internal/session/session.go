package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/store"
)

// Session is one project's clone, private home and private /tmp.
type Session struct {
	Dir, Project, Name string
	Trail              Trail
	manager            *Manager
	// wanted is when Ensure last returned it. The manager's lock guards it.
	wanted time.Time

	info     atomic.Pointer[Info]
	follower follower
	size     sizer

	// lock guards all below.
	lock                              lock
	life                              life
	record                            store.Session
	clone                             *clone.Clone
	git                               gitfile.Layout
	pool                              pool
	masking                           masking
	staging                           staging
	notices                           notices
	flushTimer, idleTimer, burstTimer *time.Timer
	// lastBackend is that of the latest command. It also confines the git that merges.
	lastBackend string
	// edits have begun on the host, and not ended. The oldest is first.
	edits []*openEdit
	// burstBegan is when the writes that burstTimer waits for did.
	burstBegan time.Time
}

// life is how far a session has come.
type life int

const (
	// named has been asked for, and has no record yet.
	named life = iota
	stored
	removed
)

// Info describes a session.
type Info struct {
	store.Session
	Dir                 string
	Sandboxes, Commands int
	stored, open        bool
	boxes               []*executor.Sandbox
}

// Info describes the session without waiting for its lock.
func (s *Session) Info() Info { return *s.info.Load() }

func (s *Session) updateInfo() {
	info := &Info{Session: s.record, Dir: s.Dir, Sandboxes: len(s.pool.sandboxes), Commands: len(s.pool.runs), stored: s.life == stored}
	info.HoldsWork, info.open = s.holdsWork(), s.clone != nil
	for _, box := range s.pool.sandboxes {
		info.boxes = append(info.boxes, box.Sandbox)
	}
	s.info.Store(info)
}

func (s *Session) holdsWork() bool {
	if s.clone == nil {
		return s.record.HoldsWork
	}
	return s.clone.HoldsWork()
}

// materialise makes the session's record and folders, unless it is at its end.
func (s *Session) materialise() error {
	switch {
	case s.manager.stopping.Load():
		return ErrStopping
	case s.life == removed:
		return errRemoved
	case s.life == stored && (s.pool.holder != nil || s.clone != nil):
		return nil
	}
	for _, name := range []string{"home", "tmp", "holder"} {
		if err := os.MkdirAll(filepath.Join(s.Dir, name), 0o700); err != nil {
			return err
		}
	}
	if s.life == stored {
		// An agent's end would have done this, had the daemon lived.
		if err := agent.Reclaim(s.home()); err != nil {
			s.notices.tell(problem.HintOf(err), "%v", err)
		}
		return nil
	}
	s.notices.add(s.manager.LeftBehind(s.Project)...)
	return s.save()
}

func (s *Session) save() error {
	s.record.Identity = cmp.Or(identityOf(s.Project), s.record.Identity)
	if err := s.manager.store.PutSession(s.record); err != nil {
		return fmt.Errorf("cannot record the session: %w", err)
	}
	s.life = stored
	return nil
}

// storeForReview writes only a change, which keeps the disk off a command's path.
func (s *Session) storeForReview(forReview bool) error {
	if s.record.ForReview == forReview {
		return nil
	}
	s.record.ForReview = forReview
	if s.life != stored {
		return nil
	}
	err := s.save()
	if err != nil {
		s.record.ForReview = !forReview
	}
	return err
}

// locateGit finds a project's git folders. Where they cannot be shown, it says why.
func locateGit(project string) (gitfile.Layout, []problem.Notice) {
	layout, err := gitfile.Locate(project)
	if err == nil && layout.CommonDir != "" && relpath.Holds(layout.CommonDir, project) {
		err = problem.New("the project lies inside its git folder %s", layout.CommonDir).Hint("move the worktree out of it with `git worktree move`")
	}
	if err != nil {
		return gitfile.Layout{}, []problem.Notice{{Message: "git will not work here: " + err.Error(), Hint: problem.HintOf(err)}}
	}
	return layout, nil
}

func (s *Session) cloneConfig(shape clone.Shape) clone.Config {
	return clone.Config{
		Dir: s.Dir, Project: s.Project, Git: s.git, Home: s.home(), Shape: shape, Session: s.Name, RunGit: s.runGit, SignCommit: s.commitSigner(),
		Sandboxes: cloneHost{&s.pool, &s.lock}, Vault: s.masking.open, Changed: s.scheduleFollow, Lend: s.lock.lendFor,
		Progress: func(action string, done, total int) error { return s.lock.progress(action, done, total) },
	}
}

// openClone opens the clone, or makes it with the given shape.
func (s *Session) openClone(shape clone.Shape) error {
	s.git, _ = locateGit(s.Project)
	return s.openLocatedClone(shape)
}

// openLocatedClone is openClone for a caller that has just set s.git.
func (s *Session) openLocatedClone(shape clone.Shape) error {
	if s.clone != nil && s.clone.Outdated(s.git) {
		if s.lock.lent {
			return errLent
		}
		if s.pool.busy(everySandbox) {
			s.notices.tell("", "the project's folder or git folder was replaced, so the session's processes were ended")
		}
		s.shutDown("the project's folder or git folder was replaced")
	}
	if err := s.materialise(); err != nil || s.clone != nil {
		return err
	}
	// Before the clone, which would take a host that cannot confine for one without overlays.
	if !clone.Exists(s.Dir) && shape.Kind != clone.Copy {
		if err := s.pool.startHolder(); err != nil {
			return err
		}
	}
	opened, err := clone.Open(s.cloneConfig(shape))
	if errors.Is(err, os.ErrNotExist) {
		return problem.New("cannot open the clone: %w", err).Hint("if the project has moved, move it back to reach its staged changes")
	}
	s.clone = opened
	return err
}

// withClone does nothing if there is no clone, unless shape says how to make one.
func (s *Session) withClone(shape *clone.Shape, work func(*clone.Clone) error) error {
	if shape == nil && s.clone == nil && !clone.Exists(s.Dir) {
		return nil
	}
	if err := s.openClone(*cmp.Or(shape, &clone.Shape{})); err != nil {
		return err
	}
	defer s.armFlushTimer()
	return work(s.clone)
}

// Stop ends the session's processes and keeps its files.
func (s *Session) Stop(ctx context.Context) error {
	_, err := s.do(ctx, nil, func() error {
		s.shutDown("the session was stopped")
		s.Trail.remembered.forget()
		return nil
	})
	return err
}

func (s *Session) holdsNothing() bool {
	return s.pool.holder == nil && s.clone == nil && len(s.pool.sandboxes) == 0
}

// shutDown releases everything that the session holds. It tries every step.
func (s *Session) shutDown(why string) {
	if s.holdsNothing() {
		return
	}
	s.lock.progress = ignoreProgress
	for run := range s.pool.runs {
		run.endedBecause = why
	}
	clear(s.pool.runs)
	s.pool.stopSandboxes(everySandbox)
	var err error
	if s.clone != nil {
		err = s.clone.Settle(true)
		s.notices.collect(s.clone)
		s.record.HoldsWork = s.holdsWork()
		s.clone.Close()
	}
	if s.pool.holder != nil {
		err = errors.Join(err, s.pool.holder.Close())
	}
	s.pool.holder, s.clone, s.pool.cacheTimes = nil, nil, map[string]time.Time{}
	s.masking.close()
	s.edits = nil
	s.follower.inUse.Store(false)
	s.pool.log.Info("stopped", zap.String("why", why), zap.Error(errors.Join(err, s.save())))
}

func (s *Session) home() string { return filepath.Join(s.Dir, "home") }
