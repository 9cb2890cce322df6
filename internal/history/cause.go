package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/history/timeline"
)

// Activity is something that may change the clone: a command, a typed line or an agent's tool call.
type Activity struct {
	Label, Turn string
	// Idle marks a shell or an agent, whose lines and calls are activities of their own.
	Idle bool
	// Silent marks an idle one that writes nothing between its lines.
	Silent bool
	// Apart marks one that works on real files and not on the clone, and Edit such a one that is no command.
	Apart, Edit bool
	// Parent is the shell or agent that it belongs to.
	Parent *Activity
	// Guard has what it may destroy outside the clone.
	Guard *Guard
	// BesideJob says that a background job was alive when it began.
	BesideJob bool
	// Step is the newest that it has a part in, or 0.
	Step uint64
}

const backgroundJob = "a background job"

// Cause describes the step for what has changed while these activities went on. It names
// every one that may have made a change, so that none is put under another's name.
func Cause(activities []*Activity) timeline.Step {
	var step timeline.Step
	var owners, idle []string
	for _, a := range activities {
		isParent := slices.ContainsFunc(activities, func(other *Activity) bool { return other.Parent == a })
		if !a.Idle {
			owners, step.Turn = append(owners, a.Label), cmp.Or(a.Turn, step.Turn)
		} else if !isParent && !a.Silent {
			idle = append(idle, a.Label)
		}
	}
	if slices.ContainsFunc(activities, func(a *Activity) bool { return a.BesideJob && !a.Silent }) {
		idle = append(idle, backgroundJob)
	}
	switch len(owners) {
	case 0:
		step.Kind, step.Label = timeline.Background, cmp.Or(strings.Join(idle, " | "), backgroundJob)
		if len(activities) == 1 {
			step.Turn = activities[0].Turn
		}
		return step
	case 1:
		step.Kind = timeline.Command
		if activities[0].Edit {
			step.Kind = timeline.Edit
		}
	default:
		step.Kind = timeline.Overlap
	}
	step.Label, step.Others = strings.Join(owners, " | "), idle
	return step
}
