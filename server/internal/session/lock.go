package session

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/problem"
)

// Progress hears of long work. It must not block.
type Progress func(action string, done, total int)

// lock lets one request at a time work on a session. A request can give up waiting for it.
// While the holder only looks at files, it lends the lock to one reader after another.
type lock struct {
	held chan struct{}
	// loan has a value while the lock is lent and no reader has it.
	loan    chan struct{}
	waiting atomic.Int32
	// lent is changed only by the holder.
	lent bool
	// progress and ctx belong to whoever is at work. ctx is nil between requests.
	progress journal.Progress
	ctx      context.Context
}

// errLent stops a reader that would have to take the clone from under the lock's holder.
var errLent = errors.New("the lock is only lent")

func ignoreProgress(string, int, int) error { return nil }

// acquire waits for the lock or, given its loan, borrows it.
func (l *lock) acquire(ctx context.Context, loan <-chan struct{}) (borrowed bool, err error) {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	select {
	case l.held <- struct{}{}:
		return false, nil
	case <-loan:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// lend lets readers in. Until recall, nothing can start, and the holder must leave the session alone.
func (l *lock) lend() {
	l.lent = true
	l.loan <- struct{}{}
}

// recall ends the loan, if there is one, and returns what resumes it.
func (l *lock) recall() (resume func()) {
	if !l.lent {
		return func() {}
	}
	<-l.loan
	l.lent = false
	return l.lend
}

// lendFor lets readers in while a checkpoint copies.
func (l *lock) lendFor(work func(journal.Progress) error) error {
	progress := l.progress
	l.lend()
	defer func() { l.recall() }()
	return work(progress)
}

// begin follows acquire. It makes sure that the work finds no folder half renamed.
func (s *Session) begin(ctx context.Context, progress Progress) {
	s.lock.ctx = ctx
	s.lock.progress = func(action string, done, total int) error {
		if progress != nil {
			progress(action, done, total)
		}
		return ctx.Err()
	}
	// The next command starts anew what was killed from outside.
	if s.pool.holderDied() {
		s.shutDown("the session's holder process was killed")
	}
	s.pool.stopSandboxes(func(box *sandbox) bool { return isClosed(box.Done()) })
	if s.pool.holder == nil {
		return
	}
	if err := s.pool.holder.HoldRenames(); err != nil {
		// The next mount puts the folder back, or refuses the clone.
		s.shutDown("an interrupted rename could not be undone: " + err.Error())
	}
}

func (s *Session) unlock() {
	if s.pool.holder != nil {
		s.pool.holder.ReleaseRenames()
	}
	s.lock.progress, s.lock.ctx = ignoreProgress, nil
	s.updateInfo()
	<-s.lock.held
}

// do runs a request's work under the lock, and returns what the user is to be told.
func (s *Session) do(ctx context.Context, progress Progress, work func() error) ([]problem.Notice, error) {
	if _, err := s.lock.acquire(ctx, nil); err != nil {
		return nil, err
	}
	return s.holding(ctx, progress, work)
}

func (s *Session) holding(ctx context.Context, progress Progress, work func() error) ([]problem.Notice, error) {
	defer s.unlock()
	s.begin(ctx, progress)
	err := work()
	s.pool.leaveDatabases()
	s.armIdleTimer()
	return s.notices.lend(ctx, s.clone), err
}

// Read runs work that changes nothing on the session's clone, if it has one. It waits
// neither for the gate's analysis nor for a checkpoint's copies.
func (s *Session) Read(ctx context.Context, work func(*clone.Clone) error) ([]problem.Notice, error) {
	read := func() error { return s.withClone(nil, work) }
	borrowed, err := s.lock.acquire(ctx, s.lock.loan)
	if err != nil {
		return nil, err
	}
	if !borrowed {
		return s.holding(ctx, nil, read)
	}
	if notices, err := s.borrowing(ctx, read); !errors.Is(err, errLent) {
		return notices, err
	}
	return s.do(ctx, nil, read)
}

// borrowing leaves the holder its progress and its notices.
func (s *Session) borrowing(ctx context.Context, work func() error) ([]problem.Notice, error) {
	s.notices.collect(s.clone)
	holders, progress, notices := s.lock.ctx, s.lock.progress, s.notices.fresh
	defer func() {
		s.lock.ctx, s.lock.progress, s.notices.fresh = holders, progress, notices
		s.lock.loan <- struct{}{}
	}()
	s.lock.ctx, s.lock.progress, s.notices.fresh = ctx, func(string, int, int) error { return ctx.Err() }, nil
	err := work()
	if errors.Is(err, errLent) {
		return nil, err
	}
	return s.notices.lend(ctx, s.clone), err
}
