package secrets

import (
	"cmp"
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
func (s Scope) kept(all []definition) map[string]string {
	kept, remote := map[string]string{}, map[string]bool{}
	for _, d := range all {
		remote[d.real] = remote[d.real] || d.verdict == verdict{}
	}
	for _, d := range all {
		switch {
		case s.unmasks(d.learned):
			kept[d.real] = isUnmasked
		case !s.Auto || kept[d.real] != "":
		case d.committed:
			kept[d.real] = isCommitted
		case !remote[d.real] && d.local != "":
			kept[d.real] = d.local
		}
	}
	// The proxy does not sign again for a real secret key, so the rest of its credential must be real too.
	whole := map[string]string{}
	for _, d := range all {
		if d.aws.Role == AWSSecretKey {
			whole[d.aws.KeyID] = cmp.Or(whole[d.aws.KeyID], kept[d.real])
		}
	}
	for _, d := range all {
		if why := whole[d.aws.KeyID]; why != "" && d.aws.Role != AWSSecretKey {
			kept[d.real] = why
		}
	}
	return kept
}

// markCommitted notes the secrets that git's version of their file shows.
func (s *source) markCommitted(b bindings, path, committed string) {
	if committed == "" {
		return
	}
	entries, _ := parse(path, committed, true) // What cannot be parsed defines nothing.
	defined := map[string]bool{}
	for _, f := range b.inFile(committed, entries) {
		defined[f.secret] = true
	}
	for i, l := range s.secrets {
		// A short or word-like value may stand there by chance, as a user's name.
		s.secrets[i].committed = defined[l.real] || !l.weak && len(l.real) >= shortest && strings.Contains(committed, l.written.real)
	}
}
