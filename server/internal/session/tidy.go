package session

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/nofollow"
	"github.com/parcai/parcai/internal/parallel"
)

const (
	day = 24 * time.Hour
	// How long the entries of a session's /tmp and /var/tmp, and its caches, outlast their last use.
	maxTmpAge   = 30 * day
	maxCacheAge = 90 * day
)

// tidySoon is called when the daemon starts and when a session goes idle, so an
// unused daemon sleeps. It leads to one round a day at most.
func (m *Manager) tidySoon() {
	m.mu.Lock()
	defer m.mu.Unlock()
	// By the wall clock, which goes on while a laptop sleeps.
	if now := time.Now().Round(0); !m.stopping && now.Sub(m.tidied).Abs() >= day {
		m.tidied = now
		rearm(&m.tidyTimer, m.idleTime, func() { m.tidy(time.Now()) })
	}
}

// tidy drops what stopped sessions no longer need. It touches no clone and no home.
func (m *Manager) tidy(now time.Time) {
	defer parallel.Contain(nil)
	for _, s := range m.all() {
		trash := s.Dir + ".stale" + removedSuffix
		s.inBackground("remove unused files", func() error {
			switch {
			case !s.holdsNothing() || s.removed || m.isStopping():
				return nil
			case !s.stored:
				m.forgetUnwanted(s, now)
				return nil
			}
			notices, err := clone.Recover(s.Dir)
			if len(s.notices) == 0 {
				s.notices = notices
			}
			return errors.Join(err, s.moveStale(trash, now))
		})
		// Outside the turn, since it can take long.
		if err := nofollow.RemoveTree(trash); err != nil {
			s.log.Warn("cannot remove unused files", zap.Error(err))
		}
	}
}

// forgetUnwanted drops a session that was named, but in which nothing ever started.
func (m *Manager) forgetUnwanted(s *Session, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(s.wanted) > day {
		s.removed = true
		delete(m.sessions, s.record.ID)
	}
}

// moveStale moves each tree whole or not at all: half of a checkout or a cache is worse than none.
func (s *Session) moveStale(trash string, now time.Time) error {
	if _, err := os.Lstat(s.Dir); nofollow.IsGone(err) {
		return nil
	}
	sessions, err := nofollow.Open(s.manager.dir)
	if err != nil {
		return err
	}
	defer sessions.Force().Close()
	ages := map[string]time.Duration{s.record.ID + "/caches": maxCacheAge}
	for _, folder := range []string{s.record.ID + "/tmp", s.record.ID + "/var-tmp"} {
		for _, name := range namesIn(sessions, folder) {
			ages[folder+"/"+name] = maxTmpAge
		}
	}
	moved := 0
	for name, age := range ages {
		if !s.isStale(sessions, name, now.Add(-age)) {
			continue
		}
		if err := os.MkdirAll(trash, 0o700); err != nil {
			return err
		}
		if err := sessions.Replace(name, sessions, filepath.Base(trash)+"/"+rand.Text()); err != nil {
			return err
		}
		moved++
	}
	if moved > 0 {
		s.log.Info("removed unused files", zap.Int("trees", moved))
	}
	return nil
}

func namesIn(dir *nofollow.Dir, folder string) []string {
	sub, err := dir.Sub(folder)
	if err != nil {
		return nil
	}
	defer sub.Close()
	names, _ := sub.Names()
	return names
}

// isStale reports whether nothing in a tree was used since a time. In doubt, or
// when a request waits for the turn, it is not.
func (s *Session) isStale(dir *nofollow.Dir, tree string, since time.Time) (stale bool) {
	err := dir.Walk(tree, func(name string, _ nofollow.Stamp) error {
		used, err := dir.LastUsed(name)
		if stale = used.Before(since) && s.waiting.Load() == 0; !stale {
			return fs.SkipAll
		}
		return err
	})
	return stale && err == nil
}
