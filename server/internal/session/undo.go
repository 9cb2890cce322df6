package session

import (
	"context"
	"errors"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/problem"
)

// Undo reverses a step of the session's timeline.
func (s *Session) Undo(ctx context.Context, progress Progress, options clone.UndoOptions) (outcome clone.Outcome, notices []problem.Notice, err error) {
	notices, err = s.WithClone(ctx, nil, progress, func(c *clone.Clone) error {
		// What it stages again is not for the next --apply to pick up.
		if err := s.setForReview(true); err != nil {
			return err
		}
		if outcome, err = c.Undo(options); err != nil || outcome.Checkpoint == nil {
			return err
		}
		return errors.Join(s.undeleteCaches(), agent.Sweep(s.home()))
	})
	return outcome, notices, err
}
