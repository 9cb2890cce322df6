package history

import (
	"reflect"
	"testing"

	"github.com/parcai/parcai/internal/history/timeline"
)

func TestCause(t *testing.T) {
	agent, shell := &Activity{Label: "agent", Idle: true, Turn: "t"}, &Activity{Label: "shell", Idle: true}
	call, build := &Activity{Label: "call", Turn: "t", Parent: agent}, &Activity{Label: "make"}
	for name, c := range map[string]struct {
		activities []*Activity
		want       timeline.Step
	}{
		"nothing runs":           {nil, timeline.Step{Kind: timeline.Background, Label: "a background job"}},
		"a command":              {[]*Activity{build}, timeline.Step{Kind: timeline.Command, Label: "make"}},
		"an edit tool":           {[]*Activity{{Label: "Edit f", Edit: true, Turn: "t"}}, timeline.Step{Kind: timeline.Edit, Label: "Edit f", Turn: "t"}},
		"a call, not its agent":  {[]*Activity{call, agent}, timeline.Step{Kind: timeline.Command, Label: "call", Turn: "t"}},
		"an agent between calls": {[]*Activity{agent}, timeline.Step{Kind: timeline.Background, Label: "agent", Turn: "t"}},
		"two that are idle":      {[]*Activity{agent, shell}, timeline.Step{Kind: timeline.Background, Label: "agent | shell"}},
		"beside an idle agent":   {[]*Activity{build, agent}, timeline.Step{Kind: timeline.Command, Label: "make", Others: []string{"agent"}}},
		"beside a job":           {[]*Activity{{Label: "make", BesideJob: true}}, timeline.Step{Kind: timeline.Command, Label: "make", Others: []string{"a background job"}}},
		"two at once":            {[]*Activity{call, build, agent}, timeline.Step{Kind: timeline.Overlap, Label: "call | make", Turn: "t"}},
	} {
		if got := Cause(c.activities); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
