package rig

import (
	"slices"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Steps returns the default session's steps that stand, oldest first.
func (w *World) Steps() []*parcaiv1.Step {
	w.t.Helper()
	target := &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}
	response, err := parcaiv1.NewParcaiClient(Dial(w.t, w.Daemon().Socket)).Timeline(w.t.Context(), &parcaiv1.TimelineRequest{Target: target})
	Check(w.t, err)
	slices.Reverse(response.GetSteps())
	return response.GetSteps()
}

// WantSteps compares the labels of Steps.
func (w *World) WantSteps(want ...string) {
	w.t.Helper()
	var labels []string
	for _, step := range w.Steps() {
		labels = append(labels, step.GetLabel())
	}
	if !slices.Equal(labels, want) {
		w.t.Fatalf("the steps are %q, want %q", labels, want)
	}
}
