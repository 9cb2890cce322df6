package timeline

import (
	"slices"
	"time"

	"github.com/parcai/parcai/internal/problem"
)

// Kind says what a step was. The values are stored, so they never change.
type Kind uint8

// The kinds of Step.
const (
	Apply Kind = iota + 1
	Discard
	Checkpoint
	// Undo reverses other steps, and Redo reverses an Undo.
	Undo
	Redo
	// Command is the work of one command, typed line or tool call.
	Command
	// Overlap is that of commands that ran at once.
	Overlap
	// Background is what changed while no command ran, and what a background job keeps writing.
	Background
	// Edit is what an agent's own tool did to real files.
	Edit
)

// Step describes one entry. It is stored.
type Step struct {
	ID    uint64
	Kind  Kind
	Time  time.Time
	Label string
	// Others names what else was running, and so may have made some of the changes.
	Others []string
	// Turn is the same for all that an agent did after one message from the user.
	Turn string
	// Count is how many changes it covers, and Bytes the space that it took.
	Count int
	Bytes int64
	// Automatic marks the apply or discard at the end of a command, and a checkpoint that the user did not ask for.
	Automatic bool
	// Ongoing marks what a background job keeps writing. Only an undo that names it reverses it.
	Ongoing bool
	// HasRealFiles says that it covers files outside the session.
	HasRealFiles bool
	// Dropped says that some of what an undo would bring back is not kept.
	Dropped bool

	// Reverses is the steps that an Undo or a Redo reversed, newest first. With Partial, it did so only at some paths.
	Reverses []uint64
	Partial  bool
	// Of is the kind of step that an Undo or a Redo goes back to.
	Of Kind

	// ReversedBy is the step that has reversed all of this one, or 0. It is worked out from the later steps.
	ReversedBy uint64
}

// Stands reports whether an undo can still reverse the step.
func (s Step) Stands() bool { return s.ReversedBy == 0 }

// Origin is the step's own kind, or that of the step that it goes back to.
func (s Step) Origin() Kind {
	if s.Of != 0 {
		return s.Of
	}
	return s.Kind
}

// Choice says which steps to reverse. The zero value is a bare undo.
type Choice struct {
	Step       uint64
	Turn, Redo bool
}

// Choose returns the steps to reverse, from steps that are listed newest first, and in that order.
func Choose(steps []Step, choice Choice) ([]Step, error) {
	if choice.Step != 0 {
		return chooseNamed(steps, choice.Step)
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(step Step) bool {
		return !step.Stands() || step.Ongoing || (step.Kind == Undo) != choice.Redo || choice.Turn && step.Turn == ""
	})
	if len(steps) == 0 {
		return nil, nil
	}
	if choice.Turn {
		turn := steps[0].Turn
		return slices.DeleteFunc(steps, func(step Step) bool { return step.Turn != turn }), nil
	}
	// The user's own checkpoint goes before the commands that came after it.
	i := slices.IndexFunc(steps, func(step Step) bool {
		return step.Origin() == Apply || step.Origin() == Discard || step.Origin() == Checkpoint && !step.Automatic
	})
	if i < 0 || steps[i].Kind != Checkpoint {
		i = 0
	}
	return steps[i : i+1], nil
}

// chooseNamed follows a step that was undone and redone by itself to the redo, which has the files that it displaced.
func chooseNamed(steps []Step, id uint64) ([]Step, error) {
	var chain []Step
	for _, step := range slices.Backward(steps) {
		if len(chain) == 0 && step.ID == id || len(chain) > 0 && step.ID == chain[len(chain)-1].ReversedBy {
			chain = append(chain, step)
		}
	}
	switch {
	case len(chain) == 0:
		return nil, problem.New("there is no step %d", id).Hint("`parcaictl history` shows the steps")
	case len(chain)%2 == 0:
		return nil, problem.New("step %d is undone already", id).Hint("`parcaictl undo %d` brings it back", chain[len(chain)-1].ID)
	case len(chain) > 1 && len(chain[1].Reverses) > 1:
		return chain[:1], nil
	}
	return chain[len(chain)-1:], nil
}
