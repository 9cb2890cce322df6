package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// The keys that say yes. A held file and a prompt have their own, which habit does not press.
const (
	yes      = "y"
	graveYes = "Y"
)

// A question stands before everything that changes something.
type question struct {
	text, yes string
	action    action
	// about, if set, withdraws the question by changing.
	about subject
}

func (m *model) ask(key string) {
	var q *question
	switch {
	case key == "u" || key == "r":
		q = m.aboutUndo(key == "r")
	case m.prompt() != nil:
		q = aboutPrompt(key, m.prompt())
	case m.row() != nil:
		q = m.aboutChanges(key)
	}
	switch {
	case q == nil:
	case m.busy:
		m.say("Still working.")
	case q.action.answer != nil:
		m.question, q.about = q, m.wanted
	default:
		m.question = q
	}
}

func (m *model) answer(key string) tea.Cmd {
	q, d := m.question, m.daemon
	m.question = nil
	if key != q.yes {
		if key == yes {
			m.say("Nothing was done. This takes a capital Y.")
		}
		return nil
	}
	m.busy = true
	return func() tea.Msg {
		outcome, err := d.carryOut(q.action)
		return doneMsg{q.action, outcome, err}
	}
}

func (m *model) aboutChanges(key string) (q *question) {
	switch {
	case key == "A":
		return aboutApply(m.selectAll())
	case key == "D":
		return aboutDiscard(m.selectAll())
	case key == "a" && len(m.marked) > 0 && !m.inPage:
		return aboutApply(m.selectMarked())
	case key == "d" && len(m.marked) > 0 && !m.inPage:
		return aboutDiscard(m.selectMarked())
	}
	q = m.aboutRow(key, m.row())
	switch {
	case q == nil:
	case m.shown != m.wanted || m.pageFailed && key != "d":
		m.say("Its patch is not on the screen yet.")
		return nil
	default:
		q.about = m.wanted
	}
	return q
}

func (m *model) aboutRow(key string, r *row) *question {
	s := m.selectRow(r)
	inConflict := r.anyConflicts && !r.folder
	switch {
	case key == "a" && m.inPage && m.page.hunks > 0:
		return m.aboutHunk(s, true)
	case key == "d" && m.inPage && m.page.hunks > 0:
		return m.aboutHunk(s, false)
	case key == "d":
		return aboutDiscard(s)
	case inConflict:
		return m.aboutConflict(key, s)
	case key == "a":
		return aboutApply(s)
	}
	return nil
}

// applying asks about a request, which takes held changes only if it has nothing else. left names what else stays staged.
func applying(text string, s selection, request *parcaiv1.ApplyRequest, left ...string) *question {
	q := &question{text: text, yes: yes, action: action{shown: s, apply: request}}
	switch held := s.count(isHeld); {
	case held == len(s.changes) && s.paths != nil:
		var reasons []string
		for _, change := range s.changes {
			if !slices.Contains(reasons, change.GetHeld()) {
				reasons = append(reasons, change.GetHeld())
			}
		}
		q.text += " It is held: " + termsafe.Line(strings.Join(reasons, "; ")) + "."
		q.yes, request.IncludeHeld = graveYes, true
	case held > 0:
		left = slices.Insert(left, 0, render.Count(held, "held change"))
	}
	if len(left) > 0 {
		q.text += " This leaves " + strings.Join(left, " and ") + " staged."
	}
	return q
}

func (s selection) String() string {
	if len(s.changes) == 1 && s.paths != nil {
		return s.name
	}
	return s.name + " (" + render.Count(counted(s.changes), "change") + ")"
}

func aboutApply(s selection) *question {
	text := "Apply " + s.String() + "?"
	if lost := s.count((*parcaiv1.Change).GetUnrecoverable); lost > 0 {
		text += " It deletes " + render.Count(lost, "file") + " that git could not restore."
	}
	var left []string
	if conflicts := s.count(func(c *parcaiv1.Change) bool { return c.GetConflict() && !isHeld(c) }); conflicts > 0 {
		left = append(left, render.Count(conflicts, "conflict"))
	}
	return applying(text, s, &parcaiv1.ApplyRequest{Picks: s.picks()}, left...)
}

func aboutDiscard(s selection) *question {
	return &question{text: "Discard " + s.String() + "?", yes: yes, action: action{shown: s, discard: &parcaiv1.DiscardRequest{}}}
}

func (m *model) aboutHunk(s selection, apply bool) *question {
	hunk := m.hunk()
	if hunk == 0 {
		m.say("Move to a hunk with n.")
		return nil
	}
	which := fmt.Sprintf("hunk %d of %d in %s?", hunk, m.page.hunks, s.name)
	picks := []*parcaiv1.Pick{{Path: s.changes[0].GetPath(), Hunks: []uint32{uint32(hunk)}}}
	if apply {
		return applying("Apply "+which, s, &parcaiv1.ApplyRequest{Picks: picks})
	}
	if s.changes[0].GetConflict() {
		m.say("A conflict is discarded as a whole. Apply the hunks that you want, then press esc and d.")
		return nil
	}
	return &question{text: "Discard " + which, yes: yes, action: action{shown: s, discard: &parcaiv1.DiscardRequest{Hunks: picks[0].GetHunks()}}}
}

func (m *model) aboutConflict(key string, s selection) *question {
	switch {
	case key == "a" && m.page.hunks > 0:
		pick := &parcaiv1.Pick{Path: s.changes[0].GetPath()}
		for hunk := range m.page.hunks {
			pick.Hunks = append(pick.Hunks, uint32(hunk+1))
		}
		return applying("Apply the right side of "+s.name+"? Where the two clash, it replaces your lines.", s, &parcaiv1.ApplyRequest{Picks: []*parcaiv1.Pick{pick}})
	case key == "a":
		m.say("This cannot be merged. t takes the sandbox's version, and d keeps yours.")
	case key == "t":
		return applying("Replace all of your "+s.name+" with the sandbox's?", s, &parcaiv1.ApplyRequest{Prefer: parcaiv1.Side_SIDE_CLONE})
	case key == "m":
		return applying("Write both sides into your "+s.name+", between git's markers?", s, &parcaiv1.ApplyRequest{Markers: true})
	}
	return nil
}

// aboutUndo always names its step, so that one which is recorded meanwhile is not taken for it.
func (m *model) aboutUndo(redo bool) *question {
	isUndo := func(step *parcaiv1.Step) bool {
		return step.GetKind() == parcaiv1.StepKind_STEP_KIND_UNDO && step.GetUndoneBy() == 0
	}
	step := m.last
	if m.tab == historyTab {
		step = m.step()
		if at := slices.IndexFunc(m.steps, isUndo); redo && at >= 0 {
			step = m.steps[at]
		}
	}
	switch {
	case redo && !isUndo(step):
		m.say("Nothing to redo here.")
		return nil
	case step == nil || m.tab != historyTab && !redo && isUndo(step):
		m.say("Choose a step to undo in the history: press 2.")
		return nil
	}
	text := fmt.Sprintf("Undo step %d, %s?", step.GetId(), stepText(step))
	if redo {
		text = fmt.Sprintf("Bring back what step %d undid?", step.GetId())
	}
	return &question{text: text, yes: yes, action: action{undo: &parcaiv1.UndoRequest{Step: step.GetId()}}}
}

func aboutPrompt(key string, prompt *parcaiv1.Prompt) *question {
	q := &question{yes: graveYes, action: action{answer: &parcaiv1.Answer{Id: prompt.GetId(), Yes: key != "d", Remember: key == "A", Always: key == "w"}}}
	switch {
	case key == "a":
		q.text = termsafe.Line(prompt.GetQuestion())
	case key == "A" && prompt.GetRemember() != "":
		q.text = termsafe.Line("Allow " + prompt.GetRemember() + " for the rest of the session?")
	case key == "w" && prompt.GetAlways() != "":
		q.text = termsafe.Line("Allow this always, and " + prompt.GetAlways() + "?")
	case key == "d":
		q.text, q.yes = "Refuse this?", yes
	default:
		return nil
	}
	return q
}

// finish tells what came of a yes.
func (m *model) finish(msg doneMsg) {
	m.busy, m.statusLoad.wanted, m.stepsLoad.wanted = false, true, true
	switch outcome := msg.outcome; {
	case msg.err != nil:
		m.fail(msg.err)
		if msg.action.apply.GetPicks() != nil && strings.Contains(msg.err.Error(), "only together") {
			m.say("Mark them all with space, or apply everything with A.")
		}
	case msg.action.answer != nil:
	case outcome.GetSetAside() != nil:
		m.last = outcome.GetSetAside()
		m.report(render.Undone(outcome).Message, "")
	case outcome.GetStep() != nil:
		m.last = outcome.GetStep()
		clear(m.marked)
		done := render.Done(m.last)
		m.say(strings.Replace(done, "`parcaictl undo`", "u", 1))
		m.log = append(m.log, fmt.Sprintf("step %d: %s", m.last.GetId(), strings.TrimSuffix(done, "; `parcaictl undo` reverses that")))
	case outcome.GetLeftCount() == 0:
		m.say("There was nothing to do.")
	}
	if msg.outcome.GetLeftCount() > 0 {
		m.say(render.Left(msg.outcome).Message)
	}
}
