package secrets

import (
	"maps"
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

// Gains reports whether applying a command's version of a file would give it the real value of a
// faked secret that the host has neither there nor in one of the files movedFrom.
func (v *Vault) Gains(path string, data []byte, movedFrom []string) bool {
	restored, err := v.UnmaskFile(path, data)
	if err != nil {
		return false // It is not applied at all.
	}
	content := string(restored)
	entries, _ := parse(path, content, true)
	v.mu.Lock()
	defer v.mu.Unlock()
	had := map[string]bool{}
	for _, file := range append([]string{path}, movedFrom...) {
		if s := v.files[file]; s != nil {
			maps.Copy(had, s.foreign)
			for _, l := range s.secrets {
				had[l.real] = true
			}
		}
	}
	return slices.ContainsFunc(v.bindings.inFile(content, entries), func(f finding) bool {
		place := f.span()
		return !had[f.secret] && v.known().kept[f.secret] == "" && content[place.start:place.end] != string(data[place.start:place.end])
	})
}
