package session

import (
	"context"
	"sync/atomic"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/problem"
)

// Progress hears of long work. It must not block.
type Progress func(action string, done, total int)

// lock lets one request at a time work on a session. A request can give up waiting for it.
type lock struct {
	held chan struct{}
	// lent has a value while the holder only waits, so that one reader may go ahead.
	lent    chan struct{}
	waiting atomic.Int32
	// progress belongs to the holder.
	progress func(action string, done, total int) error
}

// acquire waits for the lock or, with a channel of loans, borrows it.
func (l *lock) acquire(ctx context.Context, loans <-chan struct{}) (borrowed bool, err error) {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	select {
	case l.held <- struct{}{}:
		return false, nil
	case <-loans:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// lend lets readers in while wait runs. Nothing can start meanwhile.
func (l *lock) lend(wait func()) {
	progress := l.progress
	l.progress = nil
	l.lent <- struct{}{}
	defer func() {
		<-l.lent
		l.progress = progress
	}()
	wait()
}

// begin follows acquire. It makes sure that the work finds no folder half renamed.
func (s *Session) begin(ctx context.Context, progress Progress) {
	s.lock.progress = func(action string, done, total int) error {
		if progress != nil {
			progress(action, done, total)
		}
		return ctx.Err()
	}
	s.forgetTheDead()
	if s.holder == nil {
		return
	}
	if err := s.holder.HoldRenames(); err != nil {
		// The next mount puts the folder back, or refuses the clone.
		s.shutDown("an interrupted rename could not be undone: " + err.Error())
	}
}

// end closes a request's work, and returns what the user is to be told.
func (s *Session) end(ctx context.Context) []problem.Notice {
	s.leaveDatabases()
	s.collectNotices()
	s.armIdleTimer()
	return s.lendNotices(ctx)
}

func (s *Session) unlock() {
	if s.holder != nil {
		s.holder.ReleaseRenames()
	}
	s.lock.progress = nil
	s.updateInfo()
	<-s.lock.held
}

// do runs a request's work under the lock.
func (s *Session) do(ctx context.Context, progress Progress, work func() error) ([]problem.Notice, error) {
	if _, err := s.lock.acquire(ctx, nil); err != nil {
		return nil, err
	}
	defer s.unlock()
	s.begin(ctx, progress)
	err := work()
	return s.end(ctx), err
}

// Read runs work that changes nothing on the session's clone, if it has one. It does not
// wait for git's answers to the gate.
func (s *Session) Read(ctx context.Context, work func(*clone.Clone) error) ([]problem.Notice, error) {
	borrowed, err := s.lock.acquire(ctx, s.lock.lent)
	if err != nil {
		return nil, err
	}
	if borrowed {
		s.lock.progress = func(string, int, int) error { return ctx.Err() }
		defer func() {
			s.lock.progress = nil
			s.lock.lent <- struct{}{}
		}()
		err = work(s.clone)
		return s.clone.TakeNotices(), err
	}
	defer s.unlock()
	s.begin(ctx, nil)
	err = s.withClone(nil, work)
	return s.end(ctx), err
}
