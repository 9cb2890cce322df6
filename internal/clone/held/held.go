// Package held decides which changes wait for the user's consent, because they
// would make the host run code later, outside any sandbox.
package held

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
)

// Change is a staged change to one path.
type Change struct {
	// Path is slash-separated and relative to the project. A git folder always
	// appears as a component named .git.
	Path                  string
	Deleted, Folder, Link bool
	// Old and New read the content, or a link's text, on the host and in the clone.
	// Each is nil where there is none, and is called only when the path cannot decide.
	Old, New func() ([]byte, error)
	// InGitDir gives the path within the innermost git folder, which may be a submodule's, as
	// gitfile.InGitDir does. If it is nil, any folder named hooks there may hold hooks.
	InGitDir func() string
}

// Reason says in a few words, safe to print, why the change is held, or returns "".
func Reason(c Change) string {
	var room [16]string
	parts := slices.AppendSeq(room[:0], strings.SplitSeq(fold(c.Path), "/"))
	if n := len(parts); n > 1 && !c.Deleted && !c.Folder && (parts[n-2] == "bin" || parts[n-2] == ".bin") && slices.Contains(startedByName, parts[n-1]) {
		return "a program that shells and agents start by themselves"
	}
	// Nobody opens an editor or a shell in a dependency, but git does enter one.
	opened := true
	for i, part := range parts {
		var reason string
		switch {
		case part == ".git":
			reason, opened = gitReason(c, parts[i+1:]), false
		case slices.Contains(dependencyFolders, part):
			opened = false
		case opened && part != "":
			reason = ruleReason(c, parts[i:])
			if reason == "" && i > 0 && i == len(parts)-1 && (part == "config" || part == "config.worktree") {
				reason = bareConfigReason(c)
			}
		}
		if reason != "" {
			return reason
		}
	}
	return ""
}

// ruleReason tries the rules that start at the first of parts.
func ruleReason(c Change, parts []string) string {
	for _, initial := range [...]byte{parts[0][0], '*'} {
		for _, r := range rulesByInitial()[initial] {
			if r.matches(parts) {
				if reason := r.judge(c, len(parts) < len(r.pattern)); reason != "" {
					return reason
				}
			}
		}
	}
	return ""
}

// matches reports whether the path is the rule's, or lies below or above it.
func (r rule) matches(parts []string) bool {
	for i := range min(len(parts), len(r.pattern)) {
		if !r.pattern[i].matches(parts[i]) {
			return false
		}
	}
	return true
}

func (r rule) judge(c Change, above bool) string {
	var removes bool
	switch {
	case c.Deleted:
		removes = true
	case above && c.Link:
		return "a link in place of a folder for " + r.what
	case above:
		removes = !c.Folder
	case c.Folder:
		removes = c.Old != nil
	default:
		return r.what
	}
	if removes && r.restricts {
		return "removes " + r.what
	}
	return ""
}

// fold spells a path as the most lenient filesystem compares it: without letter
// case, ligatures or invisible characters.
func fold(path string) string {
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return cases.Fold().String(strings.Map(dropInvisible, path))
		}
	}
	return strings.ToLower(path)
}

func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}
