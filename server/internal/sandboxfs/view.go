// Package sandboxfs shows the files as a command would see them, without starting a
// process. A sandboxed process may be changing them meanwhile, so no link is
// followed, and only folders and regular files are opened.
package sandboxfs

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// View has every method of [risk.View] but Git. It opens nothing until it is asked, and serves one goroutine.
type View struct {
	mounts      func() mounts
	hidePrivate []string
	openClone   func(overlay string) (*nofollow.Dir, error)
	// open has the clone's overlays by name, and the host's root as "". It is nil once closed.
	open map[string]*nofollow.Dir
}

// Confined is the view of a sandbox. openClone is nil in place. The View must be closed before the clone.
func Confined(shown plan.Plan, openClone func(overlay string) (*nofollow.Dir, error), sessionHome string) *View {
	return &View{
		mounts:      sync.OnceValue(func() mounts { return newMounts(shown, sessionHome) }),
		hidePrivate: shown.HidePrivate, openClone: openClone, open: map[string]*nofollow.Dir{},
	}
}

// Host is the view of a command that is not confined.
func Host() *View {
	root := plan.Mount{Kind: plan.Writable, Target: "/", Source: "/"}
	all := mounts{plan: plan.Plan{Mounts: []plan.Mount{root}}, byTarget: map[string]mount{"/": {root, risk.Real}}, spell: plan.Plan{}.Speller()}
	return &View{mounts: func() mounts { return all }, open: map[string]*nofollow.Dir{}}
}

// Close releases the view's folders. After it the view finds no file.
func (v *View) Close() {
	for _, dir := range v.open {
		dir.Close()
	}
	v.open = nil
}

// Place says what a write to a path would reach.
func (v *View) Place(name string) risk.Place {
	m, _ := v.mounts().at(name)
	return m.place
}

// Type returns the type bits of what lies at a path.
func (v *View) Type(name string) (fs.FileMode, bool) {
	switch m, inside := v.mounts().at(name); {
	case len(v.mounts().leadingOn(name)) > 0:
		return fs.ModeDir, true
	case m.Kind == plan.Hidden:
		return 0, false
	case m.Kind == plan.Link:
		return fs.ModeSymlink, inside == "."
	case m.Kind == plan.Skeleton && inside == ".":
		return fs.ModeDir, true
	}
	dir, inside := v.locate(name)
	if dir == nil {
		return 0, false
	}
	mode, err := dir.Mode(inside)
	return mode.Type(), err == nil
}

// List returns up to limit entries of a folder.
func (v *View) List(name string, limit int) []risk.Entry {
	all := v.mounts()
	var entries []risk.Entry
	for _, child := range all.leadingOn(name) {
		if mode, exists := v.Type(path.Join(name, child)); exists {
			entries = append(entries, risk.Entry{Name: child, Type: mode})
		}
	}
	if dir, inside := v.locate(name); dir != nil {
		// Any mount may cover one of the folder's own entries.
		for _, entry := range dir.Entries(inside, max(limit, limit+len(all.byTarget))) {
			child := path.Join(all.spell(name), entry.Name())
			if _, covered := all.byTarget[child]; !covered && len(all.children[child]) == 0 && !v.isPrivate(child) {
				entries = append(entries, risk.Entry{Name: entry.Name(), Type: entry.Type()})
			}
		}
	}
	return entries[:min(len(entries), max(limit, 0))]
}

// Link returns a link's text.
func (v *View) Link(name string) (string, bool) {
	if m, inside := v.mounts().at(name); m.Kind == plan.Link && inside == "." {
		return m.Source, true
	}
	dir, inside := v.locate(name)
	if dir == nil {
		return "", false
	}
	text, err := dir.Readlink(inside)
	return text, err == nil
}

// Read returns up to limit bytes of a regular file.
func (v *View) Read(name string, limit int) ([]byte, bool) {
	// Merely opening a device can set it going.
	if mode, exists := v.Type(name); !exists || !mode.IsRegular() {
		return nil, false
	}
	dir, inside := v.locate(name)
	if dir == nil {
		return nil, false
	}
	file, stamp, err := dir.OpenFile(inside)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	// No further than its size, since some of the kernel's files have none and never end.
	content, err := io.ReadAll(io.LimitReader(file, min(int64(limit), stamp.Size)))
	return content, err == nil
}

// locate returns the folder that holds a path's file, if any, and its name there.
func (v *View) locate(name string) (*nofollow.Dir, string) {
	switch m, inside := v.mounts().at(name); {
	case m.Kind == plan.CopyOnWrite:
		return v.folder(m.Source), inside
	case m.Kind == plan.Writable, m.Kind == plan.ReadOnly && !v.isPrivate(name):
		return v.folder(""), fromRoot(m.Source, inside)
	}
	return nil, ""
}

func fromRoot(source, inside string) string {
	return path.Join(".", strings.TrimPrefix(source, "/"), inside)
}

func (v *View) folder(overlay string) *nofollow.Dir {
	if _, tried := v.open[overlay]; !tried && v.open != nil {
		if overlay == "" {
			v.open[overlay], _ = nofollow.Open("/")
		} else if v.openClone != nil {
			v.open[overlay], _ = v.openClone(overlay)
		}
	}
	return v.open[overlay]
}

// isPrivate reports a path that [plan.Plan.HidePrivate] hides.
func (v *View) isPrivate(name string) bool {
	const worldReads, worldEnters = 0o004, 0o001
	if !slices.ContainsFunc(v.hidePrivate, func(folder string) bool { return relpath.Holds(folder, name) }) {
		return false
	}
	root := v.folder("")
	for at := name; root != nil && !slices.Contains(v.hidePrivate, at); at = path.Dir(at) {
		m, inside := v.mounts().at(at)
		if m.Kind != plan.ReadOnly {
			break
		}
		if mode, err := root.Mode(fromRoot(m.Source, inside)); err == nil && (mode&worldReads == 0 || mode.IsDir() && mode&worldEnters == 0) {
			return true
		}
	}
	return false
}
