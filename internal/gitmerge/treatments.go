package gitmerge

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Rules is what tells `git add` how to treat the files of a work tree.
type Rules struct {
	// Read returns a file of the work tree, or nil.
	Read func(path string) []byte
	// Excludes and Attributes are the rules from outside the work tree.
	Excludes, Attributes []byte
}

// Treatment is what `git add` would do with a file.
type Treatment struct {
	// Ignored holds only for a file that is not tracked.
	Ignored bool
	// Filtered says that a program or a change of encoding stands between the file and what is
	// committed, and Text that its CRLF line ends do.
	Filtered, Text bool
}

// Treatments asks git about paths of a checkout's work tree. It runs no filter.
func (m *Merge) Treatments(gitDir string, rules Rules, paths []string) (map[string]Treatment, error) {
	r, err := m.repoOf(gitDir)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	top, err := rules.write(m.input.Scratch, paths)
	if err != nil {
		return nil, err
	}
	// The dot keeps a name that begins with a colon from being read as a pattern.
	list := func() io.Reader { return strings.NewReader("./" + strings.Join(paths, "\x00./") + "\x00") }
	git := []string{"-C", top + "/tree", "--work-tree=.", "-c", "core.excludesFile=" + top + "/excludes", "-c", "core.attributesFile=" + top + "/attributes"}
	ignored, err := r.work.try(list(), append(git, "check-ignore", "--no-index", "-z", "--stdin")...)
	if err != nil || ignored.Status > 1 {
		return nil, cmp.Or(err, fmt.Errorf("git check-ignore failed: %.300q", ignored.Stderr))
	}
	attributes, err := r.work.run(list(), append(git, "check-attr", "--all", "-z", "--stdin")...)
	found := map[string]Treatment{}
	for name := range strings.SplitSeq(string(ignored.Stdout), "\x00") {
		found[path.Clean(name)] = Treatment{Ignored: true}
	}
	for fields := strings.Split(string(attributes), "\x00"); len(fields) >= 3; fields = fields[3:] {
		name, attribute, isSet := path.Clean(fields[0]), fields[1], fields[2] != "unset"
		t := found[name]
		t.Filtered = t.Filtered || isSet && (attribute == "filter" || attribute == "working-tree-encoding")
		t.Text = t.Text || isSet && (attribute == "text" || attribute == "eol")
		found[name] = t
	}
	return found, err
}

// write makes a folder with the rules that bear on some paths, and nothing else.
func (rules Rules) write(scratch string, paths []string) (top string, err error) {
	if top, err = os.MkdirTemp(scratch, "rules"); err != nil {
		return "", err
	}
	dir, err := nofollow.Open(top)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	files, folders := map[string][]byte{"excludes": rules.Excludes, "attributes": rules.Attributes, "tree/.gitignore": nil}, relpath.Set{".": true}
	for _, name := range paths {
		folders.AddAbove(name)
	}
	for folder := range folders {
		for _, name := range []string{path.Join(folder, ".gitignore"), path.Join(folder, ".gitattributes")} {
			if content := rules.Read(name); content != nil {
				files["tree/"+name] = content
			}
		}
	}
	for name, content := range files {
		err = cmp.Or(err, gitfile.WriteFile(dir, name, content))
	}
	return top, err
}
