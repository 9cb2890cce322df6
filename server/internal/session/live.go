package session

import (
	"fmt"
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/events"
)

// live is the state of an agent whose every step is applied, as if each were an `exec --apply`.
// It is paused while it is none of the staging's settlers.
type live struct {
	// steps are the applies that it has made.
	steps []uint64
	// trouble is what the watchers last heard to have stayed staged.
	trouble problem.Notice
}

// flag is the one by which the run's user chose its mode.
func (r *Run) flag() string {
	if r.live != nil {
		return "--live"
	}
	return "--" + r.mode.String()
}

// leave is Session.leave after a call of the run's.
func (r *Run) leave() {
	r.applyStep()
	r.session.leave()
}

// applyStep does nothing unless the run is live. The agent has the screen, so only watchers hear of what
// stays staged. The apply at its exit meets the same obstacles, and tells the caller.
func (r *Run) applyStep() {
	s := r.session
	if r.live == nil || s.clone == nil || !slices.Contains(s.staging.settlers, r) {
		return
	}
	outcome, err := s.staging.apply(s.clone, r)
	if outcome.Step != nil {
		r.live.steps = append(r.live.steps, outcome.Step.ID)
		s.Trail.RecordSteps(policy.Apply.String(), outcome)
	}
	trouble := troubleOf(outcome.Left, err)
	if trouble != r.live.trouble && trouble.Message != "" {
		s.notices.publish(events.Event{Notice: trouble})
	}
	r.live.trouble = trouble
}

// troubleOf passes over busy files, such as a server's log, which need nothing of the user.
func troubleOf(left []clone.Left, err error) problem.Notice {
	if err != nil {
		return problem.Notice{Message: "--live cannot apply, and tries again after the next step: " + err.Error(), Hint: problem.HintOf(err)}
	}
	var names []string
	for _, one := range left {
		if one.Reason != clone.Busy {
			names = append(names, fmt.Sprintf("%s (%s)", one.Path, one.Detail))
		}
	}
	if names == nil {
		return problem.Notice{}
	}
	return problem.Notice{Message: "--live left staged: " + history.ListSome(names), Hint: "see `parcaictl status`"}
}

// applyBurst applies what was written between calls. What a call or a command is doing waits for its end.
func (s *Session) applyBurst() {
	for run := range s.pool.runs {
		if onClone(run.box) && (!run.activity.Idle || len(run.calls) > 0) {
			return
		}
	}
	for run := range s.pool.runs {
		run.applyStep()
	}
}

// pausedRun returns a live run that does not apply, or nil.
func (st *staging) pausedRun() *Run {
	for run := range st.pool.runs {
		if run.live != nil && !slices.Contains(st.settlers, run) {
			return run
		}
	}
	return nil
}

// resumeLive lets paused runs go on if an --apply could start now, so that they take nothing that waits for review.
func (st *staging) resumeLive(c *clone.Clone) {
	for run := st.pausedRun(); run != nil && c != nil; run = st.pausedRun() {
		if st.hasOtherMode(run) || st.claim(c, run.mode, run.flag()) != nil {
			return
		}
		st.admit(run)
	}
}

// afterOthers follows what may have paused a live run, or cleared its way. It tells whoever caused a pause.
func (s *Session) afterOthers() {
	s.staging.resumeLive(s.clone)
	if run := s.staging.pausedRun(); run != nil {
		s.notices.tell("it goes on once `parcaictl apply` or `discard` has settled what is staged, and no command without --apply runs",
			"--live is paused for `%s`, so that it applies nobody else's work", run.name())
	}
}

func (r *Run) tellOfLiveSteps() {
	if c := r.session.clone; r.live != nil && c != nil && slices.ContainsFunc(r.live.steps, c.InEffect) {
		r.session.notices.tell("`parcaictl undo --turn` reverses its last turn, and `parcaictl history` lists the steps", "the agent's changes were applied as it worked")
	}
}
