// Package mask is the filter between the host's version of a secret file and the
// clone's: Shown puts fakes in on the way to commands, and Unmask takes them out again.
package mask

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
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
	// Auto treats a file in which nothing is faked as any other, and never stops a command.
	Auto
	Strict
)

// Filter is the secret files of one cloned folder. A nil one covers nothing.
type Filter struct {
	*Finder
	Vault *secrets.Vault
	mode  Mode
	// scratch has the masked forms.
	host, scratch *nofollow.Dir
	files         map[string]*file
	// searched says that all of the folder has been, and outdated that every file is to be masked anew.
	searched, outdated bool
	// indexes has the stamp of each work tree's index when it was last asked.
	indexes map[gitdir.WorkTree]nofollow.Stamp
	// ignored has, by git's exclude file, the lines that commands see before its own.
	ignored map[string]string
	// told is the problems that have been reported.
	told relpath.Set
}

type file struct {
	// shown is host, unless the file is altered.
	host, shown nofollow.Version
	altered     bool
	// failure says why shown is blank.
	failure error
	inGit
}

// New returns a filter for the open folder host, which finder searches. Call Set next.
func New(finder *Finder, host *nofollow.Dir, vault *secrets.Vault, scratch *nofollow.Dir) *Filter {
	return &Filter{Finder: finder, Vault: vault, host: host, scratch: scratch, files: map[string]*file{}, told: relpath.Set{}}
}

// Set takes effect at the next Update. The named files are covered from now on.
func (m *Filter) Set(mode Mode, named []string) {
	m.mode, m.outdated = mode, true
	maps.Copy(m.named, relpath.SetOf(named))
}

// Outdate makes the next Update mask every file anew.
func (m *Filter) Outdate() {
	if m != nil {
		m.outdated = true
	}
}

// IsOn reports whether commands get fakes.
func (m *Filter) IsOn() bool { return m != nil && m.mode != Off }

// IsStrict reports whether every secret file is kept from commands, whatever it holds.
func (m *Filter) IsStrict() bool { return m != nil && m.mode == Strict }

// Covers reports whether a path is that of a secret file, whose staged version may hold fakes.
func (m *Filter) Covers(name string) bool {
	return m != nil && (m.files[name] != nil || m.isSecret(name) || m.isExcludeFile(name))
}

// Masks reports a path whose content passes the filter on its way to commands.
func (m *Filter) Masks(name string) bool { return m.IsOn() && m.Covers(name) }

// Alters reports a file that commands see otherwise than the host has it.
func (m *Filter) Alters(name string) bool {
	return m != nil && m.files[name] != nil && m.files[name].altered
}

// Guards reports a path that is not treated as an ordinary file.
func (m *Filter) Guards(name string) bool {
	return m.Alters(name) || m.IsStrict() && m.Covers(name) && !isInGit(m.inProject(name))
}

// IsBlank reports a file that could not be masked.
func (m *Filter) IsBlank(name string) bool { return m.Alters(name) && m.files[name].failure != nil }

// MayHoldFakes reports a secret file that commands were shown fakes in, or have put some in.
func (m *Filter) MayHoldFakes(view *nofollow.Dir, name string) bool {
	return m.Alters(name) || m.Covers(name) && m.HoldsFake(view.ReadSmall(name))
}

// HoldsFake reports content with one of the session's fakes in it.
func (m *Filter) HoldsFake(content []byte) bool { return m != nil && m.Vault.HoldsFake(content) }

// Conceal fakes the known values in any content.
func (m *Filter) Conceal(content []byte) []byte {
	if !m.IsOn() {
		return content
	}
	return m.Vault.Conceal(content)
}

// Files lists the host's secret files, sorted.
func (m *Filter) Files() []string {
	if m == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(m.files))
}

// Guarded lists those of Files that it Guards.
func (m *Filter) Guarded() []string {
	return slices.DeleteFunc(m.Files(), func(name string) bool { return !m.Guards(name) })
}

// Named lists the files that are covered whatever their names, among them the targets of links.
func (m *Filter) Named() []string { return slices.Sorted(maps.Keys(m.named)) }

// Masked returns the host's version that one of Files was last masked from, and the result.
func (m *Filter) Masked(name string) (host, shown nofollow.Version) {
	return m.files[name].host, m.files[name].shown
}

// Shown returns a version of the host's as commands may see it.
func (m *Filter) Shown(host nofollow.Version) nofollow.Version {
	if host.Stamp.Type != nofollow.File || !m.Masks(host.Name) {
		return host
	}
	if !m.isCurrent(host) {
		m.mask(host)
		m.outdated = true // The others may mention its secrets.
	}
	f := m.files[host.Name]
	if isPassing(f.failure) {
		// The version of no file, so that the view keeps what it has.
		return nofollow.Version{Dir: m.scratch, Name: "unsteady", Stamp: host.Stamp}
	}
	return f.shown
}

// isPassing reports the failure to read a file that the host was just saving.
func isPassing(err error) bool { return errors.Is(err, nofollow.ErrChanged) || nofollow.IsGone(err) }

func (m *Filter) isCurrent(host nofollow.Version) bool {
	return m.files[host.Name] != nil && m.files[host.Name].host.Stamp.Same(host.Stamp)
}

func (m *Filter) mask(host nofollow.Version) {
	f := &file{host: host, shown: host}
	if earlier := m.files[host.Name]; earlier != nil {
		f.inGit = earlier.inGit
	}
	m.drop(host.Name)
	m.files[host.Name] = f
	original, err := host.Bytes(secrets.MaxFileSize)
	var content []byte
	if err == nil {
		content, err = m.fake(host.Name, host.Name, original)
	}
	like := host.Stamp
	switch {
	case m.mode == Off, err == nil && bytes.Equal(content, original):
		return
	case err == nil:
		like.Size = int64(len(content))
	case m.mode == Auto && (f.isCommitted() || errors.Is(err, fs.ErrPermission) && !isOwn(host.Stamp.UID)):
		return // It holds nothing that a command could not read anyway, or no command can read it.
	default:
		content = nil
	}
	// If this fails, the version is of no file, and nothing is copied from it.
	f.shown, f.failure = m.scratch.Store(content, like)
	f.altered, f.failure = true, errors.Join(err, f.failure)
}

// fake returns a file's content as commands may see it. The vault learns its values as those of the path learnAs.
func (m *Filter) fake(name, learnAs string, content []byte) ([]byte, error) {
	if m.isExcludeFile(name) {
		return append([]byte(m.ignored[name]), content...), nil
	}
	var committed []byte
	if f := m.files[name]; f != nil {
		committed = f.committed
	}
	return m.Vault.MaskTracked(m.inProject(learnAs), content, committed)
}

func (m *Filter) drop(name string) {
	if m.Alters(name) {
		_ = m.scratch.Unlink(m.files[name].shown.Name)
	}
	delete(m.files, name)
}

// NeedsUpdate reports whether Update has work even if the host has no news of the folder.
func (m *Filter) NeedsUpdate() bool { return m != nil && (m.outdated || m.hasNewIndex()) }

// Update looks for secret files at and below the host's paths tops, and reports whether it masked any anew.
func (m *Filter) Update(tops []string) (changed bool) {
	if !m.searched {
		tops, m.searched = []string{"."}, true
	}
	found := relpath.SetOf(slices.AppendSeq(m.Files(), maps.Keys(m.ignored)))
	m.Search(tops, found)
	for name := range found {
		changed = m.update(name) || changed
	}
	// Again, since one file may mention another's secret, and git may hold it.
	changed = m.askGit() || changed
	if changed {
		m.outdated = true
		for _, name := range m.Files() {
			m.update(name)
		}
	}
	changed, m.outdated = m.outdated, false
	return changed
}

// update reports whether the host's version of one file was new, or is gone.
func (m *Filter) update(name string) (changed bool) {
	const attempts = 3
	for attempt := range attempts {
		stamp, _ := m.host.Speller().Stat(name)
		host := nofollow.Version{Dir: m.host, Name: name, Stamp: stamp}
		if stamp.Type != nofollow.File {
			changed = m.files[name] != nil
			m.drop(name)
			m.Vault.Forget(m.inProject(name))
			return changed
		}
		if attempt == 0 && m.isCurrent(host) && !m.outdated && !isPassing(m.files[name].failure) {
			return false
		}
		m.mask(host)
		if !isPassing(m.files[name].failure) {
			break
		}
	}
	return true
}
