package timeline

import (
	"errors"
	"slices"
	"time"
)

// The limits of one session's timeline.
const (
	MaxAge   = 14 * 24 * time.Hour
	MaxBytes = 2 << 30
	MaxSteps = 500
)

// Prune removes the oldest steps that are past the limits.
func (t *Timeline) Prune(now time.Time) error {
	var err error
	for _, step := range expired(t.steps, now) {
		err = errors.Join(err, t.Remove(step.ID))
	}
	return err
}

// expired spares the step that a plain undo would reverse, and all after it.
func expired(steps []Step, now time.Time) []Step {
	var bytes int64
	spared := len(steps) - 1
	for i, step := range steps {
		bytes += step.Bytes
		if step.Kind != SetAside {
			spared = i
		}
	}
	count := 0
	for count < spared && (bytes > MaxBytes || len(steps)-count > MaxSteps || now.Sub(steps[count].Time) > MaxAge) {
		bytes -= steps[count].Bytes
		count++
	}
	return slices.Clone(steps[:count])
}
