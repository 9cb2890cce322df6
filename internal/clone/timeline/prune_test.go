package timeline

import (
	"slices"
	"testing"
	"time"
)

func TestExpired(t *testing.T) {
	now := time.Now()
	fresh, old := Step{Kind: Apply, Time: now}, Step{Kind: Apply, Time: now.Add(-MaxAge - time.Second)}
	large, aside := Step{Kind: Discard, Time: now, Bytes: MaxBytes}, Step{Kind: SetAside, Time: old.Time}
	for name, test := range map[string]struct {
		steps []Step
		want  int
	}{
		"none":                {nil, 0},
		"by age":              {[]Step{old, old, fresh, fresh}, 2},
		"never the newest":    {[]Step{old, old}, 1},
		"nor the next undone": {[]Step{old, old, aside}, 1},
		"by size":             {[]Step{fresh, large, fresh, large}, 2},
		"by count":            {slices.Repeat([]Step{fresh}, MaxSteps+3), 3},
	} {
		if got := len(expired(test.steps, now)); got != test.want {
			t.Errorf("%s: %d expired, want %d", name, got, test.want)
		}
	}
}
