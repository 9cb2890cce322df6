package track

import "strings"

// Scope is the part of a tree to look at; nil is all of it.
type Scope map[string]Scope

// Add takes in paths, with all below them.
func (s Scope) Add(paths ...string) {
	for _, path := range paths {
		name, rest, more := strings.Cut(path, "/")
		below, known := s[name]
		switch {
		case s == nil:
		case !more:
			s[name] = nil
		case !known:
			s[name] = Scope{}
			s[name].Add(rest)
		default:
			below.Add(rest)
		}
	}
}

// Tops lists the paths that the scope has with all below them.
func (s Scope) Tops() (paths []string) {
	if s == nil {
		return []string{"."}
	}
	for name, below := range s {
		for _, path := range below.Tops() {
			paths = append(paths, strings.TrimSuffix(name+"/"+path, "/."))
		}
	}
	return paths
}
