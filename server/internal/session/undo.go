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
		c.NoticeDamagedSteps()
		forReview, steps := s.record.ForReview, len(c.Timeline())
		// What it stages again is not for the next --apply to pick up.
		if err := s.claimForReview(); err != nil {
			return err
		}
		outcome, err = c.Undo(options)
		if !forReview && outcome.Step == nil && len(c.Timeline()) == steps {
			// An undo that failed half-way may have staged something all the same.
			if now, unknown := c.Snapshot(); unknown == nil && !now.Adds(s.unreviewed) {
				err = errors.Join(err, s.setForReview(false))
			}
		}
		if err != nil || outcome.Checkpoint == nil {
			return err
		}
		return errors.Join(s.undeleteCaches(), agent.Sweep(s.home()))
	})
	return outcome, notices, err
}
