package mask

import (
	"fmt"
	"maps"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Check fails if masking is strict and a file could not be masked. If commands see the host's own
// files, it also fails for a folder that cannot be searched, though they could read in it.
func (m *Filter) Check(hostShows bool) error {
	if !m.IsStrict() {
		return nil
	}
	if closed := m.Closed(); hostShows && len(closed) > 0 {
		return problem.New("cannot look for secrets in %s, so nothing runs: it cannot be listed", closed[0]).Hint("make it readable, or hide it with --deny")
	}
	for _, name := range m.Files() {
		if err := m.files[name].failure; err != nil {
			return problem.New("cannot mask %s, so nothing runs: %w", m.inProject(name), err).Hint("correct the file, or hide it with --deny")
		}
	}
	return nil
}

// Unsearched returns the folders that commands must not see, since they go on running though those cannot be searched.
func (m *Filter) Unsearched() relpath.Set {
	if m.mode != Auto {
		return nil
	}
	return maps.Clone(m.closed)
}

// TakeNotices tells, once, of what Check would fail for if masking were strict.
func (m *Filter) TakeNotices(hostShows bool) (notices []problem.Notice) {
	if !m.IsOn() || m.IsStrict() {
		return nil
	}
	tell := func(name, hint, format string, args ...any) {
		if !m.told[name] {
			m.told[name] = true
			notices = append(notices, problem.Notice{Message: fmt.Sprintf(format, args...), Hint: hint + `, or set "secrets" to false`})
		}
	}
	for _, name := range m.Closed() {
		if hostShows {
			tell(name, "make it readable", "commands do not see %s: it cannot be listed, so its secrets cannot be masked", m.inProject(name))
		}
	}
	for name, f := range m.files {
		if f.failure != nil && !isPassing(f.failure) {
			tell(name, "correct or rename the file", "commands see %s blank, since it cannot be masked: %v", m.inProject(name), f.failure)
		}
	}
	return notices
}
