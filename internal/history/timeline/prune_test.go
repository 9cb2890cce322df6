package timeline

import (
	"slices"
	"testing"
	"time"
)

func TestExpired(t *testing.T) {
	now := time.Now()
	fresh, old := Step{Kind: Apply, Time: now}, Step{Kind: Apply, Time: now.Add(-maxAge - time.Second)}
	large, aside := Step{Kind: Discard, Time: now, Bytes: maxBytes}, Step{Kind: SetAside, Time: old.Time}
	for name, test := range map[string]struct {
		steps []Step
		want  int
	}{
		"none":                {nil, 0},
		"by age":              {[]Step{old, old, fresh, fresh}, 2},
		"never the newest":    {[]Step{old, old}, 1},
		"nor the next undone": {[]Step{old, old, aside}, 1},
		"by size":             {[]Step{fresh, large, fresh, large}, 2},
		"by count":            {slices.Repeat([]Step{fresh}, maxSteps+3), 3},
	} {
		if got := len(expired(test.steps, now)); got != test.want {
			t.Errorf("%s: %d expired, want %d", name, got, test.want)
		}
	}
}

func TestAutomaticCheckpointsPushOutOnlyTheirLike(t *testing.T) {
	now := time.Now()
	steps := []Step{
		{ID: 1, Kind: Checkpoint},
		{ID: 2, Kind: Checkpoint, Automatic: true},
		{ID: 3, Kind: Apply, Automatic: true, After: 2},
		{ID: 4, Kind: Checkpoint, Automatic: true, HasRealFiles: true},
		{ID: 5, Kind: Discard},
	}
	for id := range uint64(maxSteps + 2) {
		steps = append(steps, Step{ID: 6 + id, Kind: Checkpoint, Automatic: true})
	}
	for i := range steps {
		steps[i].Time = now
	}
	var gone []uint64
	for _, pool := range pools(steps) {
		for _, step := range expired(pool, now) {
			gone = append(gone, step.ID)
		}
	}
	if !slices.Equal(gone, []uint64{6, 7}) {
		t.Errorf("expired: %v", gone)
	}
}
