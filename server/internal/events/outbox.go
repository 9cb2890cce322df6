package events

import (
	"context"
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
)

// Outbox keeps a session's notices until they have been sent. A call only borrows
// them, so one that fails or has no way to show them leaves them to the next.
type Outbox struct {
	mu    sync.Mutex
	loans []loan
}

type loan struct {
	notice problem.Notice
	// borrower is the context of the call that may yet send it, or nil.
	borrower context.Context
}

func (l loan) waits() bool { return l.borrower == nil || l.borrower.Err() != nil }

// Lend adds fresh notices, and returns all that no other running call has.
func (o *Outbox) Lend(ctx context.Context, fresh []problem.Notice) (lent []problem.Notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.loans = slices.DeleteFunc(o.loans, func(l loan) bool { return l.waits() && slices.Contains(fresh, l.notice) })
	for _, notice := range fresh {
		o.loans = append(o.loans, loan{notice: notice})
	}
	for i, l := range o.loans {
		if l.waits() {
			o.loans[i].borrower = ctx
			lent = append(lent, l.notice)
		}
	}
	return lent
}

// GiveBack ends the loan of a notice, which is kept unless it was sent.
func (o *Outbox) GiveBack(notice problem.Notice, sent bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.IndexFunc(o.loans, func(l loan) bool { return l.borrower != nil && l.notice == notice }); i >= 0 {
		o.loans = slices.Delete(o.loans, i, i+1)
	}
	if !sent {
		o.loans = append(o.loans, loan{notice: notice})
	}
}
