package session

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/server/internal/events"
)

const (
	// minFollowDelay gathers the several events of one save.
	minFollowDelay = 20 * time.Millisecond
	pollDelay      = time.Second
	flushDelay     = 2 * time.Second
)

// follower keeps the clone up with the host.
type follower struct {
	// inUse says that a process may live on the clone.
	inUse, scheduled atomic.Bool
	// delay is in nanoseconds.
	delay atomic.Int64
}

// inBackground runs the session's own work under its lock.
func (s *Session) inBackground(what string, work func() error) {
	s.lock.held <- struct{}{}
	defer s.unlock()
	defer parallel.Contain(nil)
	s.begin(context.Background(), nil)
	if err := work(); err != nil && !errors.Is(err, clone.ErrGaveWay) {
		s.pool.log.Warn("cannot "+what, zap.Error(err))
	}
}

// scheduleFollow makes the view follow the host soon. With no process to look at
// it, that can wait for the next command.
func (s *Session) scheduleFollow() {
	s.notices.publish(events.Event{StagedMoved: true})
	if s.follower.inUse.Load() && s.follower.scheduled.CompareAndSwap(false, true) {
		time.AfterFunc(max(time.Duration(s.follower.delay.Load()), minFollowDelay), func() { s.inBackground("follow the host", s.follow) })
	}
}

func (s *Session) follow() error {
	s.follower.scheduled.Store(false)
	if s.clone == nil || !s.pool.busy(onClone) {
		s.follower.inUse.Store(false)
		s.awaitBurst() // The job may have ended with its last write.
		return nil
	}
	started := time.Now()
	err := s.clone.Refresh()
	if s.clone.HasUnrecorded() {
		s.awaitBurst()
	}
	// However much is written, following takes a tenth of the time at most.
	delay := 9 * time.Since(started)
	polling := s.clone.NeedsPolling()
	if polling {
		delay = max(delay, pollDelay)
	}
	s.follower.delay.Store(int64(delay))
	if polling {
		s.scheduleFollow()
	}
	return err
}

// awaitBurst gives what a background job is writing a step, once the job pauses or has gone on for a while.
func (s *Session) awaitBurst() {
	const pause, longest = time.Second, 10 * time.Second
	if s.burstBegan.IsZero() {
		s.burstBegan = time.Now()
	}
	if time.Since(s.burstBegan) < longest {
		rearm(&s.burstTimer, pause, func() {
			s.inBackground("record a background job's work", func() error {
				s.burstBegan = time.Time{}
				return s.recordBurst()
			})
		})
	}
}

// recordBurst comes back for a large log that is not yet due, since the job may write no more.
func (s *Session) recordBurst() error {
	const again = 10 * time.Second
	if s.clone == nil {
		return nil
	}
	s.applyBurst()
	s.clone.Record()
	s.notices.publish(events.Event{StagedMoved: true})
	if s.clone.HasWaiting() {
		s.burstTimer.Reset(again)
	}
	return nil
}

func rearm(timer **time.Timer, delay time.Duration, fire func()) {
	if *timer == nil {
		*timer = time.AfterFunc(delay, fire)
	} else {
		(*timer).Reset(delay)
	}
}

// armFlushTimer lets the clone do its bookkeeping in the next quiet moment.
func (s *Session) armFlushTimer() {
	rearm(&s.flushTimer, flushDelay, func() {
		s.inBackground("record the clone's state", func() error {
			if s.clone == nil {
				return nil
			}
			s.lock.progress = func(string, int, int) error {
				if s.lock.waiting.Load() > 0 {
					return clone.ErrGaveWay
				}
				return nil
			}
			err := s.clone.Settle(false)
			if s.record.HoldsWork != s.holdsWork() {
				s.record.HoldsWork = s.holdsWork()
				err = errors.Join(err, s.save())
			}
			return err
		})
	})
}

func (s *Session) armIdleTimer() {
	if s.holdsNothing() {
		return
	}
	rearm(&s.idleTimer, s.manager.idleTime, func() {
		s.inBackground("stop idle sandboxes", func() error {
			s.pool.stopSandboxes(func(box *sandbox) bool { return time.Since(box.used) >= s.manager.idleTime && !s.pool.occupied(box) })
			s.dropEdits((*openEdit).isStale)
			if len(s.pool.sandboxes)+len(s.edits) == 0 {
				s.shutDown("idle")
				s.manager.tidySoon()
			}
			s.armIdleTimer()
			return nil
		})
	})
}
