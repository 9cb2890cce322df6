package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// origin is what the paths of one layer are read against.
type origin struct {
	base, home string
	// everyProject marks a file that serves all projects, where a relative grant
	// would open a different folder in each.
	everyProject bool
}

// grant reads a path of allow or rw.
func (o origin) grant(text string) ([]string, error) {
	text = o.trimmed(text)
	path, err := o.absolute(text)
	if err != nil {
		return nil, err
	}
	if _, inHome := cutHome(text); o.everyProject && !inHome && !filepath.IsAbs(text) {
		return nil, problem.New("%q is a relative path, but this file serves every project", text).
			Hint("start it with / or ~/, or move it to the project's %s", ProjectFile)
	}
	return []string{path}, nil
}

// denial reads a path of deny. The path need not exist, so it is looked over for
// the ways in which it could silently miss what was meant.
func (o origin) denial(text string) ([]string, error) {
	text = o.trimmed(text)
	path, err := o.absolute(text)
	if err != nil {
		return nil, err
	}
	known := existingPart(path)
	if known == path {
		return []string{path}, nil
	}
	literal, _ := cutHome(text)
	// A folder that exists may have any name; only the missing part is in doubt.
	missing := path[len(known):]
	if at := strings.IndexAny(missing, `*?[{$\,"'`); at >= 0 || strings.HasPrefix(literal, "!") {
		return nil, problem.New("%q does not exist, and looks like a pattern, a list or a variable", text).
			Hint("name each file or folder in full, with / between its parts; a folder covers all that is in it")
	}
	if !o.everyProject && filepath.IsAbs(text) && hostpath.Exists(filepath.Join(o.base, text)) {
		return nil, problem.New("%q does not exist, but %s does", text, termsafe.Name(filepath.Join(o.base, text))).
			Hint("a leading / starts at the filesystem's root; write %q", strings.TrimLeft(text, "/"))
	}
	return append([]string{path}, otherCases(known, missing)...), nil
}

// trimmed drops stray spaces, unless a file really has them in its name.
func (o origin) trimmed(text string) string {
	bare := strings.TrimSpace(text)
	if bare != text {
		if path, err := o.absolute(text); err == nil && hostpath.Exists(path) {
			return text
		}
	}
	return bare
}

func (o origin) absolute(text string) (string, error) {
	rest, inHome := cutHome(text)
	switch {
	case text == "":
		return "", problem.New("a path is empty").Hint(`name a file or folder; "." is the current one`)
	case strings.ContainsRune(text, 0):
		return "", problem.New("%q holds a NUL byte", text).Hint("remove it")
	case inHome && !filepath.IsAbs(o.home):
		return "", problem.New("cannot expand %q: HOME is not an absolute path", text).Hint("set HOME, or write the path in full")
	case inHome:
		return clean(o.home + rest), nil
	case filepath.IsAbs(text):
		return clean(text), nil
	case !filepath.IsAbs(o.base):
		return "", problem.New("%q is relative, and the current folder is unknown", text).Hint("write the path in full")
	}
	first, _, _ := strings.Cut(text, "/")
	if strings.ContainsAny(text[:1], "~$%") && !hostpath.Exists(filepath.Join(o.base, first)) {
		return "", problem.New("cannot expand %q", text).Hint("only ~ and $HOME are expanded; write the path in full")
	}
	return clean(o.base + "/" + text), nil
}

func cutHome(text string) (rest string, ok bool) {
	for _, prefix := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok && (rest == "" || rest[0] == '/') {
			return rest, true
		}
	}
	return text, false
}

// clean is filepath.Clean, but takes ".." after a link as the kernel does.
func clean(path string) string {
	if at := strings.LastIndex(path+"/", "/../"); at >= 0 {
		end := at + len("/..")
		if parent, err := filepath.EvalSymlinks(path[:end]); err == nil {
			return filepath.Join(parent, path[end:])
		}
	}
	return filepath.Clean(path)
}

// otherCases returns the existing paths below known that differ from missing only in letter case.
func otherCases(known, missing string) []string {
	found := []string{known}
	for name := range strings.SplitSeq(strings.TrimPrefix(missing, "/"), "/") {
		var next []string
		for _, folder := range found {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				if strings.EqualFold(entry.Name(), name) {
					next = append(next, filepath.Join(folder, entry.Name()))
				}
			}
		}
		found = next
	}
	return found
}

func existingPart(path string) string {
	for filepath.Dir(path) != path && !hostpath.Exists(path) {
		path = filepath.Dir(path)
	}
	return path
}

// withoutPath drops the unescaped path from a system call's error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// locate says where an error arose, and keeps its hint.
func locate(place string, err error) error { return fmt.Errorf("%s: %w", place, err) }
