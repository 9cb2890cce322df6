package session

import (
	"errors"
	"time"

	"go.uber.org/zap"
)

const (
	// minFollowDelay gathers the several events of one save.
	minFollowDelay = 20 * time.Millisecond
	pollDelay      = time.Second
	settleDelay    = 2 * time.Second
)

var errGaveWay = errors.New("a request is waiting")

// inBackground runs the session's own work in its turn.
func (s *Session) inBackground(what string, work func() error) {
	s.turn <- struct{}{}
	defer s.release()
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("panic", zap.String("in", what), zap.Any("cause", cause), zap.Stack("stack"))
		}
	}()
	s.beginTurn()
	if err := work(); err != nil && !errors.Is(err, errGaveWay) {
		s.log.Warn("cannot "+what, zap.Error(err))
	}
}

// scheduleFollow makes the view follow the host soon. With no process to look at
// it, that can wait for the next command.
func (s *Session) scheduleFollow() {
	if s.inUse.Load() && s.following.CompareAndSwap(false, true) {
		time.AfterFunc(max(time.Duration(s.followDelay.Load()), minFollowDelay), func() { s.inBackground("follow the host", s.follow) })
	}
}

func (s *Session) follow() error {
	s.following.Store(false)
	if s.clone == nil || !s.busy(onClone) {
		s.inUse.Store(false)
		return nil
	}
	started := time.Now()
	err := s.clone.Refresh()
	// However much is written, following takes a tenth of the time at most.
	delay := 9 * time.Since(started)
	polling := s.clone.NeedsPolling()
	if polling {
		delay = max(delay, pollDelay)
	}
	if s.followDelay.Store(int64(delay)); polling {
		s.scheduleFollow()
	}
	return err
}

func rearm(timer **time.Timer, delay time.Duration, fire func()) {
	if *timer == nil {
		*timer = time.AfterFunc(delay, fire)
	} else {
		(*timer).Reset(delay)
	}
}

// armSettleTimer lets the clone do its bookkeeping in the next quiet moment.
func (s *Session) armSettleTimer() {
	rearm(&s.settleTimer, settleDelay, func() {
		s.inBackground("record the clone's state", func() error {
			if s.clone == nil {
				return nil
			}
			s.progress = func(string, int, int) error {
				if s.waiting.Load() > 0 {
					return errGaveWay
				}
				return nil
			}
			return s.clone.Settle(false)
		})
	})
}

func (s *Session) armIdleTimer() {
	if s.holdsNothing() {
		return
	}
	rearm(&s.idleTimer, s.manager.idleTime, func() {
		s.inBackground("stop idle sandboxes", func() error {
			s.stopSandboxes(func(box *sandbox) bool { return time.Since(box.used) >= s.manager.idleTime && !s.occupied(box) })
			if len(s.sandboxes) == 0 {
				s.shutDown("idle")
				s.manager.tidySoon()
			}
			s.armIdleTimer()
			return nil
		})
	})
}
