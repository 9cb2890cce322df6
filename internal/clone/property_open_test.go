package clone

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// openOnHost has the test play a program that keeps a log open.
func (w *world) openOnHost(t *rapid.T) {
	names := slices.DeleteFunc(pathsOf(w.host), func(name string) bool { return w.host[name].kind != 'f' || w.host[name].mode&0o200 == 0 })
	if len(names) == 0 {
		t.Skip()
	}
	name := rapid.SampledFrom(names).Draw(t, "opened")
	w.writing = append(w.writing, must(os.OpenFile(w.project+"/"+name, os.O_WRONLY, 0)))
}

func (w *world) writeOnHost(t *rapid.T) {
	if len(w.writing) == 0 {
		t.Skip()
	}
	w.versions++
	file, text := rapid.SampledFrom(w.writing).Draw(t, "file"), fmt.Sprintf("v%03d", w.versions)
	must(file.WriteAt([]byte(text), 0))
	written := slices.DeleteFunc(pathsOf(w.host), func(name string) bool { return !w.isAt(file, name) })
	w.hostMeddled(written)
}

func (w *world) closeOnHost(*rapid.T) {
	for _, file := range w.writing {
		file.Close()
	}
	w.writing = nil
}

func (w *world) isAt(file *os.File, name string) bool {
	found, _ := os.Lstat(w.project + "/" + name)
	return os.SameFile(must(file.Stat()), found)
}

// openPaths is where the open files are now. The host may have moved or deleted them.
func (w *world) openPaths() relpath.Set {
	open := relpath.Set{}
	for _, name := range pathsOf(w.host) {
		if slices.ContainsFunc(w.writing, func(file *os.File) bool { return w.isAt(file, name) }) {
			open[name] = true
		}
	}
	return open
}

func (w *world) expectOpen(before relpath.Set) {
	if after := w.openPaths(); !maps.Equal(after, before) {
		w.t.Fatalf("the open files were at %v, and are now at %v", before, after)
	}
}

// blockedBy adds to the conflicts what an apply leaves for the sake of the open files.
func (m model) blockedBy(open, conflicts relpath.Set) relpath.Set {
	blocked := relpath.Set{}
	maps.Copy(blocked, conflicts)
	for name := range open {
		for _, staged := range m.staged() {
			blocked[staged] = blocked[staged] || relpath.Holds(name, staged)
		}
		// A file cannot take the place of a folder in which one stays.
		for folder := range relpath.Above(name) {
			blocked[folder] = blocked[folder] || m.removesFolder(folder) && m.view[folder].exists()
		}
	}
	return blocked
}
