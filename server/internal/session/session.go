package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/store"
)

// Progress hears of long work. It must not block.
type Progress func(action string, done, total int)

// Session is one project's clone, private home and private /tmp.
type Session struct {
	Dir, Project, Name string
	manager            *Manager
	log                *zap.Logger
	// wanted is when Ensure last returned it. The manager's lock guards it.
	wanted time.Time

	info    atomic.Pointer[Info]
	waiting atomic.Int32
	// inUse says that a process may live, so that the view has to follow the host.
	inUse     atomic.Bool
	following atomic.Bool
	// followDelay is in nanoseconds.
	followDelay atomic.Int64
	remembered  remembered
	// vault is nil until masking is on.
	vault atomic.Pointer[secrets.Vault]
	// outbox has the notices that a turn ended with, until they are sent.
	outbox outbox

	// turn is a lock that a request can give up waiting for. It guards all below.
	turn            chan struct{}
	record          store.Session
	stored, removed bool
	holder          *executor.Holder
	clone           *clone.Clone
	masking         *masking
	git             gitfile.Layout
	sandboxes       []*sandbox
	// cacheTimes is when each cache's host folder had last changed, by overlay.
	cacheTimes map[string]time.Time
	runs       map[*Run]bool
	// spare is what was staged before the running --discard commands began.
	spare clone.Leftovers
	// unreviewed is staged, but was meant for --apply. It counts only while record.ForReview is set.
	unreviewed clone.Snapshot
	// mayLinger says that a process whose writes are not meant for --apply may still live.
	mayLinger bool
	notices   []problem.Notice
	// progress belongs to whoever has the turn.
	progress               func(action string, done, total int) error
	settleTimer, idleTimer *time.Timer
}

// Info describes a session.
type Info struct {
	store.Session
	Dir                 string
	Sandboxes, Commands int
	stored              bool
}

// Info describes the session without waiting for its turn.
func (s *Session) Info() Info { return *s.info.Load() }

func (s *Session) publish() {
	s.info.Store(&Info{Session: s.record, Dir: s.Dir, Sandboxes: len(s.sandboxes), Commands: len(s.runs), stored: s.stored})
}

func (s *Session) release() {
	if s.holder != nil {
		s.holder.ReleaseRenames()
	}
	s.progress = nil
	s.publish()
	<-s.turn
}

// do runs a request's work in the session's turn, and returns what the user is to be told.
func (s *Session) do(ctx context.Context, progress Progress, work func() error) ([]problem.Notice, error) {
	s.waiting.Add(1)
	select {
	case s.turn <- struct{}{}:
		s.waiting.Add(-1)
	case <-ctx.Done():
		s.waiting.Add(-1)
		return nil, ctx.Err()
	}
	defer s.release()
	s.progress = func(action string, done, total int) error {
		if progress != nil {
			progress(action, done, total)
		}
		return ctx.Err()
	}
	s.beginTurn()
	err := work()
	s.leaveDatabases()
	s.collectNotices()
	s.armIdleTimer()
	return s.lendNotices(ctx), err
}

func (s *Session) notify(hint, format string, args ...any) {
	s.notices = append(s.notices, problem.Notice{Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (s *Session) collectNotices() {
	if s.clone == nil {
		return
	}
	// Opening a clone finds again what its recovery at the daemon's start found.
	recovered := s.notices
	for _, notice := range s.clone.TakeNotices() {
		if !slices.Contains(recovered, notice) {
			s.notices = append(s.notices, notice)
		}
	}
}

// materialise makes the session's record and folders, unless it is at its end.
func (s *Session) materialise() error {
	switch {
	case s.manager.isStopping():
		return ErrStopping
	case s.removed:
		return errRemoved
	case s.stored && (s.holder != nil || s.clone != nil):
		return nil
	}
	for _, name := range []string{"home", "tmp", "holder"} {
		if err := os.MkdirAll(filepath.Join(s.Dir, name), 0o700); err != nil {
			return err
		}
	}
	if s.stored {
		s.reclaimLogins()
		return nil
	}
	s.notices = append(s.notices, s.manager.LeftBehind(s.Project)...)
	return s.save()
}

func (s *Session) save() error {
	s.record.Identity = cmp.Or(identityOf(s.Project), s.record.Identity)
	if err := s.manager.store.PutSession(s.record); err != nil {
		return fmt.Errorf("cannot record the session: %w", err)
	}
	s.stored = true
	return nil
}

// setForReview writes only a change, which keeps the disk off a command's path.
func (s *Session) setForReview(forReview bool) error {
	if s.record.ForReview == forReview {
		return nil
	}
	if s.record.ForReview = forReview; !s.stored {
		return nil
	}
	err := s.save()
	if err != nil {
		s.record.ForReview = !forReview
	}
	return err
}

// LocateGit finds a project's git folders. Where they cannot be shown, it says why.
func LocateGit(project string) (gitfile.Layout, []problem.Notice) {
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
		Dir: s.Dir, Project: s.Project, Git: s.git, Home: s.home(), Shape: shape,
		Sandboxes: cloneHost{s}, Vault: s.openVault, Changed: s.scheduleFollow,
		Progress: func(action string, done, total int) error {
			if s.progress == nil {
				return nil
			}
			return s.progress(action, done, total)
		},
	}
}

// openClone opens the clone, or makes it with the given shape.
func (s *Session) openClone(shape clone.Shape) error {
	s.git, _ = LocateGit(s.Project)
	return s.openLocatedClone(shape)
}

// openLocatedClone is openClone for a caller that has just set s.git.
func (s *Session) openLocatedClone(shape clone.Shape) error {
	if s.clone != nil && s.clone.Outdated(s.git) {
		if s.busy(everySandbox) {
			s.notify("", "the project's folder or git folder was replaced, so the session's processes were ended")
		}
		s.shutDown("the project's folder or git folder was replaced")
	}
	if err := s.materialise(); err != nil || s.clone != nil {
		return err
	}
	// Before the clone, which would take a host that cannot confine for one without overlays.
	if !clone.Exists(s.Dir) && shape.Kind != clone.Copy {
		if err := s.startHolder(); err != nil {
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

// WithClone runs work on the session's clone, while no command can start. If there
// is no clone, it does nothing, unless shape says how to make one.
func (s *Session) WithClone(ctx context.Context, shape *clone.Shape, progress Progress, work func(*clone.Clone) error) ([]problem.Notice, error) {
	return s.do(ctx, progress, func() error {
		if shape == nil && s.clone == nil && !clone.Exists(s.Dir) {
			return nil
		}
		if shape == nil {
			shape = &clone.Shape{}
		}
		if err := s.openClone(*shape); err != nil {
			return err
		}
		defer s.armSettleTimer()
		return work(s.clone)
	})
}

// Stop ends the session's processes and keeps its files.
func (s *Session) Stop(ctx context.Context) error {
	_, err := s.do(ctx, nil, func() error {
		s.shutDown("the session was stopped")
		s.remembered.forget()
		return nil
	})
	return err
}

func (s *Session) holdsNothing() bool {
	return s.holder == nil && s.clone == nil && len(s.sandboxes) == 0
}

// shutDown releases everything that the session holds. It tries every step.
func (s *Session) shutDown(why string) {
	if s.holdsNothing() {
		return
	}
	s.progress = nil
	for run := range s.runs {
		run.endedBecause = why
	}
	clear(s.runs)
	s.stopSandboxes(everySandbox)
	var err error
	if s.clone != nil {
		err = s.clone.Settle(true)
		s.collectNotices()
		s.clone.Close()
	}
	if s.holder != nil {
		err = errors.Join(err, s.holder.Close())
	}
	s.holder, s.clone, s.masking, s.cacheTimes = nil, nil, nil, nil
	s.inUse.Store(false)
	s.log.Info("stopped", zap.String("why", why), zap.Error(errors.Join(err, s.save())))
}
