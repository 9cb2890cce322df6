package clone

import (
	"slices"

	"github.com/parcai/parcai/internal/history/timeline"
)

// StagedBy names the staged changes in the project that have some of the work of the matching steps.
func (c *Clone) StagedBy(matches func(timeline.Step) bool) (names []string, err error) {
	steps := c.history.Steps()
	if !slices.ContainsFunc(steps, matches) {
		return nil, nil
	}
	items, err := c.sync(whole)
	if err != nil {
		return nil, err
	}
	open, staging := map[string]string{}, newStaging(items)
	for i, it := range staging.items {
		if !staging.implied(i) {
			open[it.place().Full()] = it.line()
		}
	}
	for _, step := range steps {
		if len(open) == 0 {
			break
		}
		contents, _ := c.history.Read(step.ID) // What cannot be read names nothing.
		matched := matches(step)
		for _, change := range contents.View {
			name, isOpen := open[change.Full()]
			if isOpen && matched && change.After.Base != nil {
				names = append(names, name)
			}
			// Before this step the path followed the host, so no earlier work is left in it.
			if change.Before.Base == nil {
				delete(open, change.Full())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
