package mask

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// In auto, git decides two things. What it holds in clear stays real, since a command can read that
// anyway. And a file with fakes that it neither tracks nor ignores is ignored in the sandbox, by lines
// that only the view's info/exclude has, so that `git add -A` makes a commit which can be applied.

// inGit is what the host's git has of a file.
type inGit struct {
	asked, tracked bool
	committed      []byte
}

func (f *file) isCommitted() bool {
	content, err := f.host.Bytes(int64(len(f.committed)))
	return f.tracked && err == nil && bytes.Equal(content, f.committed)
}

func (m *Filter) hasNewIndex() bool {
	for tree, stamp := range m.indexes {
		if !tree.IndexStamp().Same(stamp) {
			return true
		}
	}
	return false
}

// askGit reports whether git holds anything else of the files than it did. It reads no index for a file without secrets.
func (m *Filter) askGit() (changed bool) {
	var names []string
	for name, f := range m.files {
		if m.mode == Auto && (f.altered || f.tracked) {
			names = append(names, name)
		}
	}
	earlier, answers := m.indexes, map[string]inGit{}
	m.indexes = map[gitdir.WorkTree]nofollow.Stamp{}
	for tree, held := range gitdir.WorkTrees(m.root, names) {
		m.indexes[tree] = tree.IndexStamp()
		stamp, known := earlier[tree]
		if known && stamp.Same(m.indexes[tree]) && !slices.ContainsFunc(held, func(name string) bool { return !m.files[name].asked }) {
			for _, name := range held {
				answers[name] = m.files[name].inGit
			}
			continue
		}
		contents := tree.Tracked(held)
		for _, name := range held {
			content, tracked := contents[name]
			answers[name] = inGit{true, tracked, content}
		}
	}
	for name, f := range m.files {
		changed = changed || !bytes.Equal(f.committed, answers[name].committed)
		f.inGit = answers[name]
	}
	return changed
}

// Unignored returns the lines that keep the untracked files with fakes out of commits, by the real path of git's exclude file.
func (m *Filter) Unignored() map[string]string {
	var names []string
	for _, name := range m.Files() {
		if f := m.files[name]; f.altered && f.asked && !f.tracked && !strings.ContainsAny(name, "\r\n") {
			names = append(names, name)
		}
	}
	lines := map[string]string{}
	for tree, held := range gitdir.WorkTrees(m.root, names) {
		rules := tree.Rules(m.host)
		for _, name := range held {
			if inside := tree.Inside(name); rules.Top(inside, false) == "" {
				lines[path.Join(tree.CommonDir, excludeFile)] += ignoreNote + "/" + patternSigns().ReplaceAllString(inside, `\$0`) + "\n"
			}
		}
	}
	return lines
}

// isIgnored reports a file that the host's git does not track, and ignores by the rules of every side.
func (m *Filter) isIgnored(name string, sides ...*nofollow.Dir) bool {
	for tree, held := range gitdir.WorkTrees(m.root, []string{name}) {
		if !slices.ContainsFunc(sides, func(side *nofollow.Dir) bool { return tree.Rules(side).Top(tree.Inside(name), false) == "" }) {
			return len(tree.Tracked(held)) == 0
		}
	}
	return false
}

// Ignore takes the project's Unignored, and reports whether the next Update has to bring that to commands.
func (m *Filter) Ignore(lines map[string]string) bool {
	ignored := map[string]string{}
	for name := range m.ignored {
		ignored[name] = ""
	}
	for file, text := range lines {
		if name, inside := relpath.Within(m.root, file); inside && !m.hidden.MayCover(name) {
			ignored[name] = text
		}
	}
	changed := !maps.Equal(ignored, m.ignored)
	m.ignored, m.outdated = ignored, m.outdated || changed
	return changed
}

const (
	excludeFile = "info/exclude"
	// ignoreNote stands before each added line.
	ignoreNote = "# parcai: the next file has fakes in the sandbox, so it is not committed there\n"
)

var (
	patternSigns = lazy.Regexp(`[\\*?\[ ]`)
	addedLines   = lazy.Regexp(regexp.QuoteMeta(ignoreNote) + `(/.*\n)?`)
)

func (m *Filter) isExcludeFile(name string) bool {
	return strings.HasSuffix(name, excludeFile) && isInGit(m.inProject(name))
}
