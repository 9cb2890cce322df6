// Package mask is the filter between the host's version of a secret file and the
// clone's: Shown puts fakes in on the way to commands, and Unmask takes them out again.
package mask

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Mode is how a filter masks.
type Mode uint8

// The modes.
const (
	// Off shows the host's files as they are, and still takes fakes out of the clone's.
	Off Mode = iota
	Auto
	Strict
)

// Filter is a project's secret files. A nil one covers nothing.
type Filter struct {
	finder
	Vault *secrets.Vault
	mode  Mode
	// scratch has the masked forms.
	scratch *nofollow.Dir
	files   map[string]*file
}

type file struct {
	host, shown nofollow.Version
	hasSecrets  bool
	// failure says why shown is blank.
	failure error
}

// New returns a filter for the files with the usual names, but for the hidden ones. Call Set next.
func New(project string, hidden []string, vault *secrets.Vault, scratch *nofollow.Dir) *Filter {
	return &Filter{finder: newFinder(project, nil, hidden), Vault: vault, scratch: scratch, files: map[string]*file{}}
}

// Set takes effect as files are masked anew. The named ones are covered from now on.
func (m *Filter) Set(mode Mode, named []string) {
	m.mode = mode
	maps.Copy(m.named, relpath.SetOf(named))
}

// Covers reports whether a path is that of a secret file.
func (m *Filter) Covers(name string) bool {
	return m != nil && (m.files[name] != nil || m.isSecret(name))
}

// Alters reports a file that commands see otherwise than the host has it.
func (m *Filter) Alters(name string) bool {
	return m != nil && m.files[name] != nil && (m.files[name].hasSecrets || m.files[name].failure != nil)
}

// MayHoldFakes reports a secret file that commands were shown fakes in, or have put some in.
func (m *Filter) MayHoldFakes(view *nofollow.Dir, name string) bool {
	return m.Alters(name) || m.Covers(name) && m.Vault.HoldsFake(view.ReadSmall(name))
}

// Files lists the masked files, sorted.
func (m *Filter) Files() []string {
	if m == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(m.files))
}

// Named lists the files that are covered whatever their names, among them the targets of links.
func (m *Filter) Named() []string { return slices.Sorted(maps.Keys(m.named)) }

// Check fails for a file that could not be masked. If commands see the host's own files, it
// also fails for a folder that cannot be searched, though they could read in it.
func (m *Filter) Check(hostShows bool) error {
	if closed := slices.Sorted(maps.Keys(m.closed)); hostShows && len(closed) > 0 {
		return problem.New("cannot look for secrets in %s, so nothing runs: it cannot be listed", closed[0]).Hint("make it readable, or hide it with --deny")
	}
	for _, name := range m.Files() {
		if err := m.files[name].failure; err != nil {
			return problem.New("cannot mask %s, so nothing runs: %w", name, err).Hint("correct the file, or hide it with --deny")
		}
	}
	return nil
}

// Masked returns the host's version that one of Files was last masked from, and the result.
func (m *Filter) Masked(name string) (host, shown nofollow.Version) {
	return m.files[name].host, m.files[name].shown
}

// Outdate makes the next use of one of Files mask it anew.
func (m *Filter) Outdate(name string) { m.files[name].host.Stamp = nofollow.Stamp{} }

// Shown returns a version of the host's as commands may see it.
func (m *Filter) Shown(host nofollow.Version) nofollow.Version {
	if host.Stamp.Type != nofollow.File || !m.Covers(host.Name) {
		return host
	}
	if !m.isCurrent(host) {
		m.mask(host)
	}
	return m.files[host.Name].shown
}

func (m *Filter) isCurrent(host nofollow.Version) bool {
	return m.files[host.Name] != nil && m.files[host.Name].host.Stamp.Same(host.Stamp)
}

func (m *Filter) mask(host nofollow.Version) {
	m.drop(host.Name)
	masked := &file{host: host}
	content, err := host.Bytes(secrets.MaxFileSize)
	if original := content; err == nil {
		content, err = m.Vault.MaskFile(host.Name, original)
		if m.mode == Off {
			content, err = original, nil
		}
		masked.hasSecrets = !bytes.Equal(content, original)
	}
	if err != nil {
		content = nil
	}
	// If this fails, the version is of no file, and nothing is copied from it.
	masked.shown, masked.failure = m.scratch.Store(content, host.Stamp)
	masked.failure = errors.Join(err, masked.failure)
	m.files[host.Name] = masked
}

func (m *Filter) drop(name string) {
	if file := m.files[name]; file != nil {
		_ = m.scratch.Unlink(file.shown.Name)
		delete(m.files, name)
	}
}

// Update looks for secret files at and below the host's paths tops, and reports whether it masked any anew.
func (m *Filter) Update(host *nofollow.Dir, tops []string) (changed bool) {
	found, names := relpath.SetOf(m.Files()), host.Speller()
	m.search(tops, found)
	for name := range found {
		stamp, _ := names.Stat(name)
		if version := (nofollow.Version{Dir: host, Name: name, Stamp: stamp}); stamp.Type != nofollow.File {
			m.drop(name)
			m.Vault.Forget(name)
		} else if !m.isCurrent(version) {
			changed = true
			m.mask(version)
		}
	}
	// Again, since one file may mention another's secret.
	if changed && len(m.files) > 1 {
		for _, name := range m.Files() {
			m.mask(m.files[name].host)
		}
	}
	return changed
}

// Unmask returns the content of the clone's version of a secret file, with its real values back.
func (m *Filter) Unmask(own nofollow.Version) ([]byte, error) {
	content, err := own.Bytes(secrets.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return m.UnmaskText(own.Name, content)
}

// UnmaskText is Unmask for content that is in no file.
func (m *Filter) UnmaskText(name string, content []byte) ([]byte, error) {
	if file := m.files[name]; file != nil && file.failure != nil {
		return nil, errors.New("the host's version could not be masked, so commands saw it blank")
	}
	return m.Vault.UnmaskFile(name, content)
}

// RemovesSecrets reports a change that takes a real value out of a secret file of the
// host's. What a command has moved or stashed of it holds only fakes.
func (m *Filter) RemovesSecrets(own nofollow.Version, host nofollow.Stamp) bool {
	if !host.HasContent() || !m.Covers(own.Name) {
		return false
	}
	if own.Stamp.Type != nofollow.File || host.Type != nofollow.File {
		return m.files[own.Name] == nil || m.Alters(own.Name)
	}
	// A file that cannot be unmasked is not applied at all.
	restored, err := m.Unmask(own)
	return err == nil && m.Vault.Loses(own.Name, restored)
}

// MaskKept masks a version that was kept with its real values. They are learned
// under a name of their own, beside those of the host's present file. The caller
// removes the result.
func (m *Filter) MaskKept(name string, kept nofollow.Version) (nofollow.Version, error) {
	content, err := kept.Bytes(secrets.MaxFileSize)
	if err == nil {
		content, err = m.Vault.MaskFile("(undone)/"+name, content)
	}
	if err != nil {
		return kept, problem.New("cannot mask the kept version of %s: %w", name, err)
	}
	return m.scratch.Store(content, kept.Stamp)
}
