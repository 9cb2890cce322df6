package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// outbox keeps a session's notices until they have been sent. A call only borrows
// them, so one that fails or has no way to show them leaves them to the next.
type outbox struct {
	mu      sync.Mutex
	letters []letter
}

type letter struct {
	notice problem.Notice
	// borrower is the context of the call that may yet send it, or nil.
	borrower context.Context
}

func (l letter) waits() bool { return l.borrower == nil || l.borrower.Err() != nil }

// lend adds fresh notices, and returns all that no other running call has.
func (o *outbox) lend(ctx context.Context, fresh []problem.Notice) (lent []problem.Notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.letters = slices.DeleteFunc(o.letters, func(l letter) bool { return l.waits() && slices.Contains(fresh, l.notice) })
	for _, notice := range fresh {
		o.letters = append(o.letters, letter{notice: notice})
	}
	for i, l := range o.letters {
		if l.waits() {
			o.letters[i].borrower = ctx
			lent = append(lent, l.notice)
		}
	}
	return lent
}

// giveBack ends the loan of a notice, which is kept unless it was sent.
func (o *outbox) giveBack(notice problem.Notice, sent bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.IndexFunc(o.letters, func(l letter) bool { return l.borrower != nil && l.notice == notice }); i >= 0 {
		o.letters = slices.Delete(o.letters, i, i+1)
	}
	if !sent {
		o.letters = append(o.letters, letter{notice: notice})
	}
}

// lendNotices returns what the user has not been told yet, for Deliver.
func (s *Session) lendNotices(ctx context.Context) []problem.Notice {
	fresh := s.notices
	s.notices = nil
	return s.outbox.lend(ctx, fresh)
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
			s.outbox.giveBack(notice, err == nil)
		}
	}
}

func (s *Session) noticesFile() string { return filepath.Join(s.Dir, "notices") }

// SaveNotices leaves what was never delivered to the next daemon. No call may be running.
func (m *Manager) SaveNotices() {
	for _, s := range m.all() {
		s.inBackground("keep the notices", func() error {
			notices := s.lendNotices(context.Background())
			if len(notices) == 0 || !s.stored {
				return nil
			}
			return statefile.Write(s.noticesFile(), notices)
		})
	}
}

// LoadNotices takes over what SaveNotices left.
func (m *Manager) LoadNotices() {
	for _, s := range m.all() {
		var notices []problem.Notice
		err := statefile.Read(s.noticesFile(), &notices)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		for _, notice := range notices {
			s.outbox.giveBack(notice, false)
		}
		if err := errors.Join(err, os.Remove(s.noticesFile())); err != nil {
			s.log.Warn("cannot take over the notices", zap.Error(err))
		}
	}
}
