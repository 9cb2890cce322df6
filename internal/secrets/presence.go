package secrets

import (
	"slices"
	"strings"
)

// HoldsFake reports whether data has a fake that this session issued, other than a short one.
func (v *Vault) HoldsFake(data []byte) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.issuedIn(string(data))) > 0
}

// Loses reports whether a new version of a file, with its real values restored, lacks a
// secret that the host's version defines, and that commands were shown a fake of.
func (v *Vault) Loses(path string, restored []byte) bool {
	content := string(restored)
	entries, _ := parse(path, content, true) // What cannot be parsed defines nothing.
	v.mu.Lock()
	defer v.mu.Unlock()
	defined := map[string]bool{}
	for _, f := range v.bindings.inFile(content, entries) {
		defined[f.secret] = true
	}
	return v.files[path] != nil && slices.ContainsFunc(v.files[path].secrets, func(l learned) bool {
		// A comment keeps a value too, but a short or word-like one may stand there by chance.
		return v.known().kept[l.real] == "" && !defined[l.real] && (l.weak || len(l.real) < shortest || !strings.Contains(content, l.written.real))
	})
}
