package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statefile"
	"github.com/parcai/parcai/server/internal/events"
)

// lendNotices returns what the user has not been told yet, for Deliver.
func (s *Session) lendNotices(ctx context.Context) []problem.Notice {
	s.collectNotices()
	fresh := s.notices
	s.notices = nil
	for _, notice := range fresh {
		s.publish(events.Event{Notice: notice})
	}
	return s.outbox.Lend(ctx, fresh)
}

// Deliver sends notices that a call of a project's session returned. Those that are not
// delivered before that call's context ends come again with the next call.
func (m *Manager) Deliver(project, name string, notices []problem.Notice, send func(problem.Notice) error) {
	if len(notices) == 0 {
		return
	}
	s := m.ByID(idOf(project, name))
	for _, notice := range notices {
		err := send(notice)
		if s != nil {
			s.outbox.GiveBack(notice, err == nil)
		}
	}
}

func (s *Session) noticesFile() string { return filepath.Join(s.Dir, "notices") }

// SaveNotices leaves what was never delivered to the next daemon. No call may be running.
func (m *Manager) SaveNotices() {
	for _, s := range m.all() {
		s.inBackground("keep the notices", func() error {
			notices := s.lendNotices(context.Background())
			if len(notices) == 0 || s.life != stored {
				return nil
			}
			return statefile.Write(s.noticesFile(), notices)
		})
	}
}

// loadNotices takes over what SaveNotices left.
func (s *Session) loadNotices() error {
	var notices []problem.Notice
	err := statefile.Read(s.noticesFile(), &notices)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, notice := range notices {
		s.outbox.GiveBack(notice, false)
	}
	return errors.Join(err, os.Remove(s.noticesFile()))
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

func (s *Session) publish(event events.Event) { s.manager.Events.Publish(s.Project, s.Name, event) }
