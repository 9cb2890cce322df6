package session

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/policy"
)

func TestCheckpointsOfNamedPaths(t *testing.T) {
	s := newSession(t, time.Hour)
	finish(t, start(t, s, policy.Policy{}, `mkdir src ~/.notes; touch top src/a src/b ~/.notes/a ~/.notes/b`))
	input := requestOf(s, policy.Policy{}, "").Input
	saved := func(targets ...string) int {
		outcome, _, err := s.Checkpoint(t.Context(), nil, input, targets, nil, "")
		must(t, err)
		return outcome.Step.Count
	}
	home := saved(input.Home)
	got := []int{saved(s.Project), saved(filepath.Join(s.Project, "src")), saved(filepath.Join(input.Home, ".notes/a")), saved("/")}
	if want := []int{3, 2, 1, home + 3}; home < 2 || !slices.Equal(got, want) {
		t.Errorf("saved %v files, want %v", got, want)
	}
}
