package timeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	command, checkpoint := Step{Kind: Command}, Step{Kind: Checkpoint}
	inTurn := func(turn string) Step { return Step{Kind: Command, Turn: turn} }
	undo := func(ids ...uint64) Step { return Step{Kind: Undo, Of: Command, Reverses: ids} }
	redo := func(id uint64) Step { return Step{Kind: Redo, Of: Command, Reverses: []uint64{id}} }
	for name, c := range map[string]struct {
		// steps are oldest first, from id 1.
		steps  []Step
		choice Choice
		want   string
	}{
		"no steps":                            {nil, Choice{}, "[]"},
		"the newest":                          {[]Step{command, command}, Choice{}, "[2]"},
		"a second undo goes further back":     {[]Step{command, command, undo(2)}, Choice{}, "[1]"},
		"all is undone":                       {[]Step{command, undo(1)}, Choice{}, "[]"},
		"the rest of a partial undo":          {[]Step{command, {Kind: Undo, Reverses: []uint64{1}, Partial: true}}, Choice{}, "[1]"},
		"a redo is undone":                    {[]Step{command, undo(1), redo(2)}, Choice{}, "[3]"},
		"a job's log is passed over":          {[]Step{command, {Kind: Background, Ongoing: true}}, Choice{}, "[1]"},
		"a job's log by name":                 {[]Step{command, {Kind: Background, Ongoing: true}}, Choice{Step: 2}, "[2]"},
		"a checkpoint before later commands":  {[]Step{command, checkpoint, command}, Choice{}, "[2]"},
		"but not before a later apply":        {[]Step{checkpoint, {Kind: Apply}, command}, Choice{}, "[3]"},
		"nor an automatic one":                {[]Step{{Kind: Checkpoint, Automatic: true}, command}, Choice{}, "[2]"},
		"nothing to redo":                     {[]Step{command}, Choice{Redo: true}, "[]"},
		"redo takes the newest undo":          {[]Step{command, command, undo(2), undo(1)}, Choice{Redo: true}, "[4]"},
		"and then the one before":             {[]Step{command, command, undo(2), undo(1), redo(4)}, Choice{Redo: true}, "[3]"},
		"redo after another command":          {[]Step{command, undo(1), command}, Choice{Redo: true}, "[2]"},
		"a turn without the user's steps":     {[]Step{inTurn("a"), inTurn("b"), command, inTurn("b"), command}, Choice{Turn: true}, "[4 2]"},
		"the turn before":                     {[]Step{inTurn("a"), inTurn("b"), undo(2)}, Choice{Turn: true}, "[1]"},
		"no turn":                             {[]Step{command}, Choice{Turn: true}, "[]"},
		"an unknown step":                     {[]Step{command}, Choice{Step: 2}, "there is no step 2"},
		"an undone step":                      {[]Step{command, undo(1)}, Choice{Step: 1}, "step 1 is undone already"},
		"a redone step":                       {[]Step{command, undo(1), redo(2)}, Choice{Step: 1}, "[3]"},
		"a step that was redone with another": {[]Step{command, command, undo(2, 1), redo(3)}, Choice{Step: 1}, "[1]"},
	} {
		var line Timeline
		for i, step := range c.steps {
			step.ID = uint64(i + 1)
			line.steps = append(line.steps, step)
			line.markReversed(step)
		}
		slices.Reverse(line.steps)
		chosen, err := Choose(line.steps, c.choice)
		var ids []uint64
		for _, step := range chosen {
			ids = append(ids, step.ID)
		}
		got := fmt.Sprint(ids)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
