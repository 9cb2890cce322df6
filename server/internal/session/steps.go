package session

import (
	"context"
	"errors"
	"slices"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/store"
)

// Apply brings staged changes to the host.
func (s *Session) Apply(ctx context.Context, progress Progress, options clone.ApplyOptions) (clone.Outcome, []problem.Notice, error) {
	return s.step(ctx, progress, "apply", nil, func(c *clone.Clone) (clone.Outcome, error) { return c.Apply(options) })
}

// Discard drops staged changes.
func (s *Session) Discard(ctx context.Context, progress Progress, options clone.DiscardOptions) (clone.Outcome, []problem.Notice, error) {
	return s.step(ctx, progress, "discard", nil, func(c *clone.Clone) (clone.Outcome, error) { return c.Discard(options) })
}

// Undo reverses a step of the session's timeline.
func (s *Session) Undo(ctx context.Context, progress Progress, options clone.UndoOptions) (clone.Outcome, []problem.Notice, error) {
	return s.step(ctx, progress, "undo", nil, func(c *clone.Clone) (outcome clone.Outcome, err error) {
		c.NoticeDamagedSteps()
		before := s.staging.owner
		// What it stages again is not for the next --apply to pick up.
		if err := s.staging.keepForReview(c); err != nil {
			return outcome, err
		}
		outcome, err = c.Undo(options)
		if outcome.Staged {
			s.staging.settlers = slices.DeleteFunc(s.staging.settlers, func(run *Run) bool { return run.live != nil })
		}
		if before == forApply && !outcome.Staged {
			err = errors.Join(err, s.staging.set(forApply))
		}
		if err != nil || !outcome.ChangedHome {
			return outcome, err
		}
		return outcome, errors.Join(s.pool.undeleteCaches(), agent.Sweep(s.home()))
	})
}

// step runs and logs work that moves the timeline.
func (s *Session) step(
	ctx context.Context, progress Progress, action string, shape *clone.Shape, work func(*clone.Clone) (clone.Outcome, error),
) (outcome clone.Outcome, notices []problem.Notice, err error) {
	notices, err = s.do(ctx, progress, func() error {
		return s.withClone(shape, func(c *clone.Clone) (err error) {
			outcome, err = work(c)
			s.afterOthers()
			return err
		})
	})
	// Work that failed in the end may still have taken a step.
	s.Trail.RecordSteps(action, outcome)
	s.notices.publish(events.Event{StagedMoved: true})
	return outcome, notices, err
}

// RecordSteps logs the steps of an outcome.
func (t *Trail) RecordSteps(action string, outcome clone.Outcome) {
	record := func(action string, step *timeline.Step) {
		if step != nil {
			t.Record(store.Entry{Step: &store.StepRecord{Action: action, Step: step.ID, Count: uint64(step.Count), Label: t.masking.redact(step.Label)}})
		}
	}
	record("discard", outcome.Discarded)
	if outcome.Reversal != nil && outcome.Reversal.Kind == timeline.Redo {
		action = "redo"
	}
	if outcome.Step != outcome.Discarded {
		record(action, outcome.Step)
	}
}
