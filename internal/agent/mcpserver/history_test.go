package mcpserver

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestAHistoryOfLargeStepsIsBounded(t *testing.T) {
	large := &parcaiv1.Step{Id: 1, Label: strings.Repeat("x", 200), Count: 1000, Paths: slices.Repeat([][]byte{[]byte("a/b\xff")}, 1000)}
	steps := firstSteps(slices.Repeat([]*parcaiv1.Step{large}, maxSteps), maxSteps)
	encoded, err := json.Marshal(steps)
	if err != nil || len(steps) < usualSteps || len(steps[0].Paths) == 0 || len(encoded) > maxHistory*3/2 {
		t.Errorf("%d steps took %d bytes: %v", len(steps), len(encoded), err)
	}
}
