package session

import (
	"time"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
)

const day = 24 * time.Hour

// tidySoon is called when the daemon starts and when a session goes idle, so an
// unused daemon sleeps. It leads to one round a day at most.
func (m *Manager) tidySoon() {
	m.mu.Lock()
	defer m.mu.Unlock()
	// By the wall clock, which goes on while a laptop sleeps.
	if now := time.Now().Round(0); !m.stopping.Load() && now.Sub(m.tidied).Abs() >= day {
		m.tidied = now
		rearm(&m.tidyTimer, m.idleTime, func() { m.tidy(time.Now()) })
	}
}

// tidy prunes the timelines of stopped sessions. What commands wrote is the user's, also in
// /tmp and the caches, so only the user deletes that.
func (m *Manager) tidy(now time.Time) {
	defer parallel.Contain(nil)
	for _, s := range m.all() {
		s.inBackground("prune the timeline", func() error {
			switch {
			case !s.holdsNothing() || s.life == removed || m.stopping.Load():
				return nil
			case s.life == named:
				m.forgetUnwanted(s, now)
				return nil
			}
			notices, err := s.recover()
			if len(s.notices.fresh) == 0 {
				s.notices.fresh = notices
			}
			return err
		})
	}
}

// recover ends what a crash interrupted in a stopped session, and prunes its history.
func (s *Session) recover() ([]problem.Notice, error) {
	s.git, _ = locateGit(s.Project)
	config := s.cloneConfig(clone.Shape{})
	config.Progress = ignoreProgress
	return clone.Recover(config)
}

// forgetUnwanted drops a session that was named, but in which nothing ever started.
func (m *Manager) forgetUnwanted(s *Session, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(s.wanted) > day {
		s.life = removed
		delete(m.sessions, s.record.ID)
	}
}
