package seatbelt

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A rule for one operation outranks a later one for its wildcard. So these name
// each operation that any rule allows by itself.
const (
	reading = "file-read* file-read-metadata file-test-existence file-map-executable file-clone process-exec"
	writing = "file-write* file-link"
	passing = "file-read-metadata file-test-existence"
)

// layout is a plan's mounts in an order in which the last match is the deepest.
type layout struct {
	// groups are of one Kind each.
	groups [][]plan.Mount
	// denied are the Hidden paths in which nothing is open.
	denied []string
	// onTheWay are the folders above what is open, and the links to it.
	onTheWay []string
	// pinned could be renamed or replaced, and are or hold the path of a rule.
	pinned []string
	// spellings match other spellings of the closed paths that a command could make.
	spellings []string
}

func arrange(mounts []plan.Mount) layout {
	byTarget, onTheWay, pinned := map[string]plan.Mount{}, map[string]bool{}, map[string]bool{}
	for _, m := range mounts {
		if m.Role == plan.RoleOnlyLink {
			onTheWay[m.Target] = true
		} else {
			byTarget[m.Target] = m
		}
		for _, folder := range above(m.Target) {
			onTheWay[folder] = onTheWay[folder] || m.Kind != plan.Hidden
		}
	}
	maps.DeleteFunc(onTheWay, func(_ string, leads bool) bool { return !leads })

	var l layout
	type rank struct{ depth, kind int }
	groups := map[rank][]plan.Mount{}
	for _, target := range slices.SortedFunc(maps.Keys(byTarget), relpath.Compare) {
		m, depth := byTarget[target], 0
		var outer plan.Mount
		for _, folder := range above(target) {
			if around, ok := byTarget[folder]; ok {
				outer, depth = around, depth+1
			}
			if outer.Kind == plan.Writable {
				pinned[folder] = true
			}
		}
		if m.Kind == plan.Writable {
			pinned[target] = true
		}
		if m.Kind != plan.Hidden || onTheWay[target] {
			groups[rank{depth, int(m.Kind)}] = append(groups[rank{depth, int(m.Kind)}], m)
			continue
		}
		l.denied = append(l.denied, target)
		if outer.Kind == plan.Writable {
			l.spellings = append(l.spellings, anySpelling(outer.Target, target))
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(groups), func(a, b rank) int { return cmp.Or(a.depth-b.depth, a.kind-b.kind) }) {
		l.groups = append(l.groups, groups[r])
	}
	l.onTheWay, l.pinned = slices.Sorted(maps.Keys(onTheWay)), slices.Sorted(maps.Keys(pinned))
	return l
}

// above returns the folders above a path, from the root down.
func above(name string) (folders []string) {
	for name != "/" {
		name = path.Dir(name)
		folders = append(folders, name)
	}
	slices.Reverse(folders)
	return folders
}

// anySpelling is a regular expression for target and what is in it, in any letter
// case below folder. What does not exist yet has no spelling on disk to match.
func anySpelling(folder, target string) string {
	folder = strings.TrimSuffix(folder, "/")
	var out strings.Builder
	out.WriteString("^" + regexp.QuoteMeta(folder))
	for rest := target[len(folder):]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		forms := []string{regexp.QuoteMeta(rest[:size])}
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			forms = append(forms, string(other))
		}
		rest = rest[size:]
		if len(forms) == 1 {
			out.WriteString(forms[0])
		} else {
			out.WriteString("(" + strings.Join(forms, "|") + ")")
		}
	}
	return out.String() + "(/|$)"
}

func targets(mounts []plan.Mount) []string {
	names := make([]string, len(mounts))
	for i, m := range mounts {
		names[i] = m.Target
	}
	return names
}

func (w *writer) files(l layout) {
	w.comment("Files, outer folders first. What is not named stays closed, /Users too.")
	for _, group := range l.groups {
		filters := w.filters("subpath", targets(group))
		switch group[0].Kind {
		case plan.Writable:
			w.rule("allow", reading+" "+writing, filters)
		case plan.ReadOnly:
			w.rule("allow", reading, filters)
			w.rule("deny", writing, filters)
		default:
			w.rule("deny", reading+" "+writing, filters)
		}
	}
	w.text.WriteString(devices)
	w.comment("The folders and links on the way can be passed through, but not listed.")
	w.rule("allow", passing, w.filters("literal", l.onTheWay))
	w.comment("Rules go by path, so nothing that is or holds such a path may be renamed or replaced.")
	w.rule("deny", "file-write-unlink file-write-create", w.filters("literal", l.pinned))
	w.comment("Credentials and denials come last, and hold for what is made later.")
	w.rule("deny", reading+" "+writing, slices.Concat(w.filters("subpath", l.denied), w.filters("regex", l.spellings)))
}

// closedIn returns the paths in these folders that a command cannot write.
func (l layout) closedIn(folders []string) []string {
	closed := slices.Clone(l.denied)
	for _, group := range l.groups {
		if group[0].Kind != plan.Writable {
			closed = append(closed, targets(group)...)
		}
	}
	return slices.DeleteFunc(closed, func(name string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return relpath.Holds(folder, name) })
	})
}
