package session

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

// Result is what followed a command's exit.
type Result struct {
	// Outcome is that of the automatic apply or discard, if there was one.
	Outcome *clone.Outcome
	// Staged says that changes are staged, if that was asked.
	Staged   bool
	Contacts Contacts
	// Survivors are the files at stake that the command left in their places.
	Survivors []string
}

// Finish settles the command's changes as its mode says. That is done even when
// the caller has left.
func (r *Run) Finish(reportStaged bool, progress Progress) (result Result, notices []problem.Notice, err error) {
	s := r.session
	r.finished = true
	result.Contacts = r.box.audience.leave(r)
	notices, err = s.do(context.Background(), progress, func() error {
		delete(s.runs, r)
		r.dismissGuest()
		r.box.used, s.record.Used = time.Now(), time.Now()
		if r.endedBecause != "" {
			s.notify("`parcaictl status` shows what it left staged", "the command was ended because %s", r.endedBecause)
			return nil
		}
		s.leaveDatabases()
		result.Survivors = r.survivors()
		if err := r.noteRealWrites(r.started); err != nil {
			return err
		}
		if r.dropIdleCheckpoint(); r.mode == policy.InPlace {
			return r.noticeOutside()
		}
		if s.clone == nil {
			return errNoHolder
		}
		defer s.armSettleTimer()
		if result.Outcome, err = r.settle(); err != nil {
			return err
		}
		if result.Outcome != nil && r.mode == policy.Apply {
			result.Outcome.Left, err = s.clone.LeftOutside(result.Outcome.Left)
		} else if r.mode != policy.Discard {
			err = r.noticeOutside()
		}
		if err != nil || !reportStaged {
			return err
		}
		result.Staged, err = s.clone.HasChanges()
		return err
	})
	return result, notices, err
}

// Abandon ends a command that a panic kept from Finish, and leaves its changes staged.
func (r *Run) Abandon() {
	if r.finished {
		return
	}
	r.Kill()
	r.box.audience.leave(r)
	r.session.inBackground("end an abandoned command", func() error {
		delete(r.session.runs, r)
		r.dismissGuest()
		return r.session.setForReview(true)
	})
}

func (r *Run) survivors() (names []string) {
	if len(r.AtStake) == 0 {
		return nil
	}
	s := r.session
	files, project := sandboxfs.Host(), s.Project
	if v := r.view; v != nil {
		files, project = sandboxfs.Confined(v.plan, s.cloneOf(v), s.home()), v.plan.Project
	}
	defer files.Close()
	for _, name := range r.AtStake {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(project, name)
		}
		if _, exists := files.Type(path); exists {
			names = append(names, name)
		}
	}
	return names
}

// dropIdleCheckpoint keeps a command that destroyed nothing from leaving a step that undoes nothing.
func (r *Run) dropIdleCheckpoint() {
	s := r.session
	// What the command left running may still do its damage. The clone knows of its own processes.
	if r.Checkpoint == 0 || s.clone == nil || r.Process != nil && r.box.inPlace && s.occupied(r.box) {
		return
	}
	if dropped, _ := s.clone.DropIfUnchanged(r.Checkpoint); dropped {
		r.Checkpoint = 0
	}
}

func (r *Run) noteRealWrites(since time.Time) error {
	s := r.session
	if r.view != nil && !r.view.plan.WritesHost() || s.clone == nil && !clone.Exists(s.Dir) {
		return nil
	}
	if s.clone == nil {
		if err := s.openClone(clone.Shape{}); err != nil {
			return err
		}
	}
	return s.clone.NoteRealWrites(since)
}

func (r *Run) settle() (*clone.Outcome, error) {
	s := r.session
	if r.mixed && r.mode != policy.Stage {
		s.notify("see `parcaictl status`; --session keeps such commands apart",
			"the changes stay staged, because a command without --%s ran in this session at the same time", r.mode)
		return nil, errors.Join(s.setForReview(true), s.clone.AfterCommand())
	}
	switch r.mode {
	case policy.Apply:
		outcome, err := s.clone.Apply(clone.ApplyOptions{Automatic: true, Cwd: r.hostCwd, Label: r.label, After: r.Checkpoint})
		if err == nil && len(outcome.Left) > 0 {
			err = s.noteLeftByApply()
		}
		return &outcome, err
	case policy.Discard:
		for other := range s.runs {
			if other.mode == policy.Discard {
				return nil, s.clone.AfterCommand() // The last one discards for all.
			}
		}
		outcome, err := s.clone.Discard(clone.DiscardOptions{Spare: s.spare, Automatic: true, Label: r.label, After: r.Checkpoint})
		if s.spare = (clone.Leftovers{}); err == nil {
			err = s.setForReview(s.busy(onClone))
		}
		return &outcome, err
	}
	return nil, s.clone.AfterCommand()
}
