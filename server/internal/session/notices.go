package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statefile"
	"github.com/parcai/parcai/server/internal/events"
)

// notices is what a session has to tell its user.
type notices struct {
	// file keeps the undelivered ones from one daemon to the next.
	file string
	// publish tells the session's subscribers. It needs no lock, nor does outbox.
	publish func(events.Event)
	// outbox has those that a request ended with, until they are sent.
	outbox events.Outbox
	fresh  []problem.Notice
}

// lend returns what the user has not been told yet, for Deliver.
func (n *notices) lend(ctx context.Context, c *clone.Clone) []problem.Notice {
	n.collect(c)
	fresh := n.fresh
	n.fresh = nil
	for _, notice := range fresh {
		n.publish(events.Event{Notice: notice})
	}
	return n.outbox.Lend(ctx, fresh)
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
			s.notices.outbox.GiveBack(notice, err == nil)
		}
	}
}

// SaveNotices leaves what was never delivered to the next daemon. No call may be running.
func (m *Manager) SaveNotices() {
	for _, s := range m.all() {
		s.inBackground("keep the notices", func() error {
			notices := s.notices.lend(context.Background(), s.clone)
			if len(notices) == 0 || s.life != stored {
				return nil
			}
			return statefile.Write(s.notices.file, notices)
		})
	}
}

// load takes over what SaveNotices left.
func (n *notices) load() error {
	var notices []problem.Notice
	err := statefile.Read(n.file, &notices)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, notice := range notices {
		n.outbox.GiveBack(notice, false)
	}
	return errors.Join(err, os.Remove(n.file))
}

func (n *notices) add(more ...problem.Notice) { n.fresh = append(n.fresh, more...) }

func (n *notices) tell(hint, format string, args ...any) {
	n.add(problem.Notice{Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (n *notices) collect(c *clone.Clone) {
	if c == nil {
		return
	}
	// Opening a clone finds again what its recovery at the daemon's start found.
	recovered := n.fresh
	for _, notice := range c.TakeNotices() {
		if !slices.Contains(recovered, notice) {
			n.add(notice)
		}
	}
}
