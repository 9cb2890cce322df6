package session

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/events"
)

// The history names the cause of each step. That is an activity: a command, or
// within a shell or an agent one of its lines or tool calls.

// Save keeps what the command may destroy outside the clone, unless that is done or there is nothing.
func (a *Attempt) Save(scope history.Scope, label string) (err error) {
	s := a.session
	if a.guard != nil {
		return nil
	}
	resume := s.lock.recall()
	defer resume()
	if (a.view == nil || a.view.plan.WritesHost()) && (s.clone != nil || clone.Exists(s.Dir)) {
		if err := s.openClone(ShapeOf(a.input)); err != nil {
			return err
		}
		scope.Real = append(s.clone.CheckpointScope(), scope.Real...)
	}
	if len(scope.Home)+len(scope.Real) == 0 {
		return nil
	}
	if err := s.openClone(ShapeOf(a.input)); err != nil {
		return err
	}
	a.guard, err = s.clone.Guard(scope, s.masking.redact(label))
	return err
}

// enter begins an activity of a run, which takes over the attempt's guard.
func (a *Attempt) enter(r *Run, activity *history.Activity) {
	s := a.session
	// Without it, a return to the user's checkpoint only asks for --force.
	_ = a.Save(history.Scope{}, activity.Label)
	s.lock.recall()
	activity.Guard, activity.Apart, a.guard = a.guard, !onClone(r.box), nil
	if s.clone != nil {
		s.clone.SetBudget(a.input.Policy.HistoryBudget)
		s.clone.Enter(activity)
	}
}

// end says that an activity of the run is over. leave must follow, after any automatic apply.
func (r *Run) end(activity *history.Activity) {
	s := r.session
	if s.clone != nil {
		s.clone.End(activity, activity.Guard != nil && activity.Parent == nil && s.pool.occupied(r.box))
	}
}

// leave records what the ended activities did, or sees to it that this happens next.
func (s *Session) leave() {
	if s.clone == nil {
		return
	}
	if s.clone.Leave() {
		go s.inBackground("record a step", s.recordSteps)
	}
	s.armFlushTimer()
	s.notices.publish(events.Event{StagedMoved: true})
}

func (s *Session) recordSteps() error {
	if s.clone != nil {
		s.clone.Record()
	}
	return nil
}

// call is an activity within a shell or an agent.
type call struct {
	history.Activity
	// ended, if set, is given its step or 0, under the session's lock.
	ended func(step uint64)
}

// BeginCall starts a tool call of a running agent, or a line of a shell. It follows PrepareInAgent.
func (a *Attempt) BeginCall(r *Run, id, label string, ended func(step uint64)) {
	const mostAtOnce = 64
	a.session.lock.recall()
	// A call that the agent has given up is never ended.
	if len(r.calls) >= mostAtOnce {
		r.endCalls("")
	}
	r.endCall(id)
	a.session.staging.resumeLive(a.session.clone)
	r.hadCalls = true
	r.calls[id] = &call{history.Activity{Label: a.session.masking.redact(label), Turn: r.activity.Turn, Parent: r.activity}, ended}
	a.enter(r, &r.calls[id].Activity)
}

// BeginCall starts a call that the gate has no say in.
func (r *Run) BeginCall(ctx context.Context, id, label string) error {
	return r.whileRunning(ctx, func() {
		a := &Attempt{session: r.session, view: r.view, input: r.view.input}
		a.BeginCall(r, id, label, nil)
	})
}

// EndCall records what a call did, and returns its step or 0.
func (r *Run) EndCall(ctx context.Context, id string) (step uint64, err error) {
	err = r.whileRunning(ctx, func() { step = r.endCall(id) })
	return step, err
}

// EndCalls ends the calls whose ids start with a prefix.
func (r *Run) EndCalls(ctx context.Context, prefix string) error {
	return r.whileRunning(ctx, func() { r.endCalls(prefix) })
}

// BeginTurn says that the user has sent a running agent a message.
func (r *Run) BeginTurn(ctx context.Context) error {
	return r.whileRunning(ctx, func() {
		r.endCalls("")
		r.leave()
		r.activity.Turn, r.hadTurns = rand.Text(), r.hadCalls
		r.turns = append(r.turns, r.activity.Turn)
	})
}

func (r *Run) endCall(id string) (step uint64) {
	c := r.calls[id]
	if c == nil {
		return 0
	}
	r.end(&c.Activity)
	r.leave()
	r.forgetCall(id)
	return c.Step
}

func (r *Run) endCalls(prefix string) {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(r.calls)), func(id string) bool { return !strings.HasPrefix(id, prefix) })
	for _, id := range ids {
		r.end(&r.calls[id].Activity)
	}
	if len(ids) > 0 {
		r.leave()
	}
	for _, id := range ids {
		r.forgetCall(id)
	}
}

func (r *Run) forgetCalls() {
	for id := range r.calls {
		r.forgetCall(id)
	}
}

func (r *Run) forgetCall(id string) {
	c := r.calls[id]
	delete(r.calls, id)
	if c.ended != nil {
		c.ended(c.Step)
	}
}

// endAll ends a run's own activity, and those of its calls.
func (r *Run) endAll() {
	r.endCalls("")
	if r.hadTurns && r.live == nil {
		// An automatic apply or discard takes the work of every turn, so it is no part of the last.
		r.session.leave()
		r.activity.Turn = ""
	}
	// A shell or an agent that has told of no call has done it all itself.
	r.activity.Idle = r.activity.Idle && r.hadCalls
	r.end(r.activity)
}

// whileRunning leaves any notices to the run's end.
func (r *Run) whileRunning(ctx context.Context, work func()) error {
	s := r.session
	if _, err := s.lock.acquire(ctx, nil); err != nil {
		return err
	}
	defer s.unlock()
	s.begin(context.Background(), nil)
	if !s.pool.runs[r] {
		return errAgentGone
	}
	work()
	return nil
}

// ReadHistory runs work on the session's clone, if it has one. Unlike Read, it may record a step.
func (s *Session) ReadHistory(ctx context.Context, work func(*clone.Clone) error) ([]problem.Notice, error) {
	return s.do(ctx, nil, func() error { return s.withClone(nil, work) })
}
