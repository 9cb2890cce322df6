package risk

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const (
	maxLinks = 40
	// maxLooks bounds the entries that one report reads to follow links and match wildcards.
	maxLooks = 100_000
	// maxPath is the longest path that the kernel takes.
	maxPath = 4096
)

// within reports whether name is folder or lies below it.
func within(name, folder string) bool { return folder != "" && relpath.Holds(folder, name) }

func concat(a, b script.Word) script.Word {
	joined := script.Word{Text: a.Text + b.Text, Source: b.Source, Unknown: cmp.Or(a.Unknown, b.Unknown), Known: a.Known}
	joined.Empty = slices.Concat(a.Empty, b.Empty)
	if a.Unknown == "" {
		joined.Known = len(a.Text) + b.Known
	}
	if a.Glob != "" || b.Glob != "" {
		joined.Glob = cmp.Or(a.Glob, escapeGlob(a.Text)) + cmp.Or(b.Glob, escapeGlob(b.Text))
	}
	return joined
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// enter returns the path that name means in dir. It leaves ".." alone, as that may follow a link.
func enter(dir script.Word, name *script.Word) script.Word {
	switch {
	case name == nil:
		return dir
	case strings.HasPrefix(name.Text, "/"), hasDrive(name.Text), strings.HasPrefix(name.Text, `\\`):
		return *name
	case name.Unknown != "" && name.Known == 0: // It may be absolute.
		return *name
	}
	return concat(concat(dir, script.Literal("/")), *name)
}

// files looks up paths in a View, which may be nil.
type files struct {
	view  View
	looks int
}

func (f *files) exhausted() bool { return f.looks >= maxLooks }

func (f *files) kind(name string) (fs.FileMode, bool) {
	if f.view == nil {
		return 0, false
	}
	return f.view.Type(name)
}

func (f *files) exists(name string) bool {
	if !path.IsAbs(name) {
		return false
	}
	_, found := f.kind(f.resolve(name, true))
	return found
}

// missing reports whether a path does not exist, but could be made.
func (f *files) missing(name string) bool {
	name = f.resolve(name, true)
	_, found := f.kind(name)
	return !found && path.IsAbs(name) && f.view.Place(name) != Closed
}

// resolve follows the links in an absolute path as the kernel would.
func (f *files) resolve(name string, last bool) string {
	if f.view == nil || len(name) > maxPath || within(path.Clean(name), "/dev") {
		return path.Clean(name)
	}
	at, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		plain := next != at && rest[0] != ".."
		rest = rest[1:]
		if plain && (last || len(rest) > 0) && links < maxLinks && !f.exhausted() {
			f.looks++
			if to, isLink := f.view.Link(next); isLink {
				links++
				rest = append(strings.Split(to, "/"), rest...)
				if path.IsAbs(to) {
					at = "/"
				}
				continue
			}
		}
		at = next
	}
	return at
}

// splitGlob parts an absolute pattern into its folder without wildcards, and the rest.
func splitGlob(pattern string) (folder string, parts []string) {
	var literal strings.Builder
	start, length := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			i++
		case c == '*' || c == '?' || c == '[':
			return literal.String()[:length], strings.FieldsFunc(pattern[start:], func(r rune) bool { return r == '/' })
		case c == '/':
			start, length = i+1, literal.Len()+1
		}
		literal.WriteByte(pattern[i])
	}
	return literal.String(), nil
}

// matchesAll reports whether a pattern means all that is in a folder, hidden or not.
func matchesAll(parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool {
		return strings.Trim(part, "*") != "" && !slices.Contains([]string{".*", ".[!.]*", ".[^.]*", ".??*", "..?*", "?*"}, part)
	})
}

func matches(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	matched, err := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched || err != nil && pattern == name
}

// glob returns what a pattern matches below a folder.
func (f *files) glob(folder string, parts []string, last bool) []string {
	if f.view == nil {
		return nil
	}
	found := []string{folder}
	for i, part := range parts {
		var next []string
		for _, dir := range found {
			if part == "." || part == ".." {
				next = append(next, path.Join(dir, part))
				continue
			}
			if f.exhausted() {
				break
			}
			entries := f.view.List(dir, maxLooks-f.looks)
			f.looks += len(entries) + 1
			for _, entry := range entries {
				if !matches(part, entry.Name) {
					continue
				}
				name := path.Join(dir, entry.Name)
				if entry.Type&fs.ModeSymlink != 0 && (last || i < len(parts)-1) {
					name = f.resolve(name, true)
				}
				next = append(next, name)
			}
		}
		found = next
	}
	slices.Sort(found)
	return found
}
