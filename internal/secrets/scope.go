package secrets

import (
	"slices"
	"strings"
)

// Scope says which secrets are faked. The zero value fakes all.
type Scope struct {
	// Auto fakes only what works on another machine, and is not in git already.
	Auto bool
	// Unmask names the secrets that stay real, wherever their values stand.
	Unmask []string
}

// Why a secret stays real, beside the reasons in local.go.
const (
	isUnmasked  = `it is listed in "unmask"`
	isCommitted = "git holds it in clear"
)

// SetScope takes effect on variables at once, and on a file at its next MaskFile.
func (v *Vault) SetScope(scope Scope) (changed bool) {
	scope.Unmask = slices.Compact(slices.Sorted(slices.Values(scope.Unmask)))
	v.mu.Lock()
	defer v.mu.Unlock()
	if scope.Auto == v.scope.Auto && slices.Equal(scope.Unmask, v.scope.Unmask) {
		return false
	}
	v.scope = scope
	v.index.Store(nil)
	return true
}

func (s Scope) unmasks(l learned) bool {
	return slices.Contains(s.Unmask, l.name) || slices.Contains(s.Unmask, l.key)
}

// kept returns the values that stay real, each with the reason. A value has one
// fate in all its places, since one real copy would give it away.
func (s Scope) kept(sources []*source) map[string]string {
	kept, remote := map[string]string{}, map[string]bool{}
	for _, from := range sources {
		for _, l := range from.secrets {
			remote[l.real] = remote[l.real] || l.local == ""
		}
	}
	for _, from := range sources {
		for _, l := range from.secrets {
			switch {
			case s.unmasks(l):
				kept[l.real] = isUnmasked
			case !s.Auto || kept[l.real] != "":
			case l.committed:
				kept[l.real] = isCommitted
			case !remote[l.real]:
				kept[l.real] = l.local
			}
		}
	}
	return kept
}

// markCommitted notes the secrets that git's version of their file shows.
func (s *source) markCommitted(b bindings, path, committed string) {
	if committed == "" {
		return
	}
	entries, _ := parse(path, committed) // What cannot be parsed defines nothing.
	defined := map[string]bool{}
	for _, f := range b.inFile(committed, entries) {
		defined[f.secret] = true
	}
	for i, l := range s.secrets {
		// A short or word-like value may stand there by chance, as a user's name.
		s.secrets[i].committed = defined[l.real] || !l.weak && len(l.real) >= shortest && strings.Contains(committed, l.written.real)
	}
}
