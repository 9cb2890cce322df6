package nofollow

import (
	"path"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// Speller tells a path from its other spellings, which a filesystem that ignores
// letter case does not. It lists each folder once, so use it for one pass over a
// tree, from one goroutine.
type Speller struct {
	dir     *Dir
	folders map[string]listing
}

type listing struct{ names, keys relpath.Set }

// Speller returns a new Speller of the tree.
func (d *Dir) Speller() *Speller { return &Speller{dir: d} }

// Stat is Dir.Stat, but what is there under another spelling is Absent.
func (s *Speller) Stat(name string) (Stamp, error) {
	stamp, err := s.dir.Stat(name)
	if stamp.Exists() && s.Misspelled(name) {
		return Stamp{}, nil
	}
	return stamp, err
}

// Misspelled reports whether the path, or a folder above it, leads to an entry of another name.
func (s *Speller) Misspelled(name string) bool {
	for ; relpath.Folding && name != "." && name != "/"; name = path.Dir(name) {
		if listed, base := s.list(path.Dir(name)), path.Base(name); !listed.names[base] && listed.keys[relpath.Key(base)] {
			if found, _ := s.dir.Stat(name); found.Exists() {
				return true
			}
		}
	}
	return false
}

func (s *Speller) list(folder string) listing {
	listed, known := s.folders[folder]
	if known {
		return listed
	}
	listed = listing{relpath.Set{}, relpath.Set{}}
	if sub, err := s.dir.Sub(folder); err == nil {
		names, _ := sub.Names()
		sub.Close()
		for _, name := range names {
			listed.names[name], listed.keys[relpath.Key(name)] = true, true
		}
	}
	if s.folders == nil {
		s.folders = map[string]listing{}
	}
	s.folders[folder] = listed
	return listed
}
