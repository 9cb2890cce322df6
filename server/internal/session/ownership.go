package session

import (
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
)

// claimForReview says that what is staged from now on waits for a person. What an
// automatic apply has left stays with the next one.
func (s *Session) claimForReview() (err error) {
	if s.record.ForReview {
		return nil
	}
	s.unreviewed = clone.Snapshot{}
	if s.clone != nil {
		if s.unreviewed, err = s.clone.Snapshot(); err != nil {
			return err
		}
	}
	return s.setForReview(true)
}

// noteLeftByApply keeps what an automatic apply left staged from passing for work that awaits review.
func (s *Session) noteLeftByApply() (err error) {
	if s.record.ForReview {
		s.unreviewed, err = s.clone.Snapshot()
	}
	return err
}

// claimClone keeps --apply and --discard from settling what someone else has staged.
func (s *Session) claimClone(mode policy.Mode) (err error) {
	if mode == policy.Stage {
		return s.claimForReview()
	}
	for run := range s.runs {
		if run.mode == mode && !run.mixed {
			return nil
		}
	}
	if !s.record.ForReview && mode == policy.Apply {
		return nil
	}
	if s.record.ForReview {
		staged, err := s.clone.StagedSince(s.unreviewed)
		if err != nil {
			return err
		}
		if staged {
			return problem.New("%w: --%s would also %[2]s the changes that are already staged for review", ErrRefused, mode).
				Hint("run `parcaictl apply` or `parcaictl discard` first, or use another --session")
		}
	}
	s.mayLinger = s.mayLinger && s.busy(onClone)
	if mode == policy.Apply {
		return s.setForReview(s.mayLinger)
	}
	if err := s.requireNoWriter(); err != nil {
		return err
	}
	if s.spare, err = s.clone.Leftovers(); err != nil {
		return err
	}
	// If a --discard is cut short, what it leaves must not be applied by the next command.
	return s.claimForReview()
}

// requireNoWriter keeps --discard from a file that an earlier command's process is
// writing, since nothing tells that process's writes from the new command's.
func (s *Session) requireNoWriter() error {
	if !s.busy(onClone) {
		return nil
	}
	staged, err := s.clone.Snapshot()
	if name, found := staged.Growing(); found && err == nil {
		return problem.New("%w: --discard would also discard %s, which a running process is writing", ErrRefused, name).
			Hint("stop that process, or use another --session")
	}
	return err
}
