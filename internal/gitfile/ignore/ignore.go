// Package ignore says which paths git's ignore rules cover, without running git.
package ignore

import (
	"path"
	"slices"
	"strings"
)

// FileName is that of a folder's own rules.
const FileName = ".gitignore"

// Rules is those of one work tree. It reads each folder's once.
type Rules struct {
	read       func(name string) []byte
	ignoreCase bool
	folders    map[string]*folder
}

// folder is what holds for the paths in one.
type folder struct {
	// ignored is the outermost ignored folder that it is or lies in, or "".
	ignored string
	// files have the weakest first.
	files []file
}

type file struct {
	// depth is how many names its folder's path has.
	depth    int
	patterns []pattern
}

// New takes a function that returns a file of the work tree, or nil.
func New(settings Settings, read func(name string) []byte) *Rules {
	r := &Rules{read: read, ignoreCase: settings.IgnoreCase}
	top := &folder{}
	for _, text := range append(slices.Clip(settings.Excludes), read(FileName)) {
		top.files = append(top.files, file{0, parse(r.spell(string(text)))})
	}
	r.folders = map[string]*folder{".": top}
	return r
}

// Top returns the outermost ignored path that a relative one is or lies in, or "" if it is not ignored.
func (r *Rules) Top(name string, isFolder bool) string {
	above := r.folder(path.Dir(name))
	if above.ignored != "" {
		return above.ignored
	}
	names := strings.Split(r.spell(name), "/")
	for _, f := range slices.Backward(above.files) {
		for i := range slices.Backward(f.patterns) {
			if p := &f.patterns[i]; !p.matches(names[f.depth:], isFolder) {
				continue
			} else if p.negated {
				return ""
			}
			return name
		}
	}
	return ""
}

func (r *Rules) folder(name string) *folder {
	if known := r.folders[name]; known != nil {
		return known
	}
	f := &folder{ignored: r.Top(name, true)}
	if f.ignored == "" {
		f.files = r.folder(path.Dir(name)).files
		if own := parse(r.spell(string(r.read(name + "/" + FileName)))); own != nil {
			f.files = append(slices.Clip(f.files), file{strings.Count(name, "/") + 1, own})
		}
	}
	r.folders[name] = f
	return f
}

// spell folds case as git does: in ASCII alone.
func (r *Rules) spell(text string) string {
	if !r.ignoreCase {
		return text
	}
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// Everything reports whether an ignore file has the one rule "*".
func Everything(text []byte) bool {
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.Equal(slices.DeleteFunc(lines, func(line string) bool { return line[0] == '#' }), []string{"*"})
}
