package timeline

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// The limits of each pool of one session's timeline.
const (
	maxAge   = 14 * 24 * time.Hour
	maxBytes = 2 << 30
	maxSteps = 500
)

// pool is the steps that share the limits. So the clone's own versions never push out
// the only copy of a host file, nor a flood of commands what the user asked for.
type pool uint8

const (
	applies pool = iota
	requested
	// weighty checkpoints are automatic, but keep real files or go with an apply or discard.
	weighty
	routine
)

// Prune removes the oldest steps that are past the limits.
func (t *Timeline) Prune(now time.Time) error {
	var err error
	for _, steps := range pools(t.steps) {
		for _, step := range expired(steps, now) {
			err = errors.Join(err, t.Remove(step.ID))
		}
	}
	return err
}

func pools(steps []Step) map[pool][]Step {
	followed := map[uint64]bool{}
	for _, step := range steps {
		followed[step.After] = true
	}
	sorted := map[pool][]Step{}
	for _, step := range steps {
		p := routine
		switch {
		case step.Kind == Apply:
			p = applies
		case step.Kind != Checkpoint || !step.Automatic:
			p = requested
		case step.HasRealFiles || followed[step.ID]:
			p = weighty
		}
		sorted[p] = append(sorted[p], step)
	}
	return sorted
}

// Measure corrects a large step's size to the space that it really takes, which
// holes and files shared with other checkpoints make smaller.
func (t *Timeline) Measure(id uint64) error {
	const large = 64 << 20
	i := slices.IndexFunc(t.steps, func(step Step) bool { return step.ID == id })
	if i < 0 || t.steps[i].Bytes < large {
		return nil
	}
	dir, err := nofollow.Open(t.Dir(id))
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Names()
	var total int64
	for _, name := range names {
		usage, sharers, statErr := dir.Usage(name)
		if t.steps[i].Kind == Checkpoint {
			usage /= sharers
		}
		total, err = total+usage, errors.Join(err, statErr)
	}
	if err != nil || total >= t.steps[i].Bytes {
		return err
	}
	t.steps[i].Bytes = total
	return statefile.WriteDurably(filepath.Join(t.Dir(id), stepFile), t.steps[i])
}

// expired spares the newest step that is not set aside, and all after it.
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
	for count < spared && (bytes > maxBytes || len(steps)-count > maxSteps || now.Sub(steps[count].Time) > maxAge) {
		bytes -= steps[count].Bytes
		count++
	}
	return slices.Clone(steps[:count])
}
