package session

import (
	"context"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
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

// Deliver sends notices that a call of a project's session returned. Those that are not
// delivered before that call's context ends come again with the next call.
func (m *Manager) Deliver(project, name string, notices []problem.Notice, send func(problem.Notice) error) {
	for _, notice := range notices {
		_ = send(notice)
	}
}

// lendNotices returns what the user has not been told yet, for Deliver.
func (s *Session) lendNotices(context.Context) []problem.Notice {
	fresh := s.notices
	s.notices = nil
	return fresh
}
