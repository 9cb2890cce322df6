package clone

import (
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// forecast is what an undo has to leave.
type forecast struct {
	snapshots
	// clash says that it has to refuse, and open that it may stage a real conflict with a later apply.
	clash, open bool
}

func (f *forecast) reverse(frame *filmFrame, scope string) {
	now, before, after := f.snapshots, frame.before, frame.after
	f.view, f.host = maps.Clone(f.view), maps.Clone(f.host)
	f.open = f.open || frame.open
	if frame.scope != "" {
		f.returnTo(frame)
		return
	}
	for _, name := range pathsOf(before.view, after.view, before.host, after.host) {
		if !relpath.Holds(scope, name) {
			continue
		}
		var inView forecast
		f.view.set(name, inView.back(now.view[name], after.view[name], before.view[name]))
		f.host.set(name, f.back(now.host[name], after.host[name], before.host[name]))
		// What had left the view, and does not merge with what the host has got since, is staged as it was.
		dropped := after.view[name].look == after.host[name].look && before.host[name].look == after.host[name].look
		f.open = f.open || inView.clash && dropped && now.view[name].look == now.host[name].look
		f.clash = f.clash || inView.clash
		// So is a file that had taken the place of a folder.
		f.open = f.open || dropped && after.view[name].isFolder() && !before.view[name].isFolder() && before.view[name].exists() && anyBelow(name, differing(now.host, after.host))
	}
}

// returnTo stages again what a checkpoint saved. It takes back no apply.
func (f *forecast) returnTo(checkpoint *filmFrame) {
	saved := checkpoint.before
	for _, name := range pathsOf(saved.view, saved.host, f.view, f.host) {
		switch {
		case !relpath.Holds(checkpoint.scope, name) && !relpath.Holds(name, checkpoint.scope):
		case saved.host[name].look != f.host[name].look:
			f.open = true
		case relpath.Holds(checkpoint.scope, name):
			f.view.set(name, saved.view[name])
		case saved.view[name].look != f.view[name].look:
			f.open = true // The folders above the path may go with it.
		}
	}
}

// back is the three-way rule for one path.
func (f *forecast) back(now, after, before node) node {
	switch {
	case before.look == after.look, now.look == before.look:
		return now
	case now.look == after.look, now.isFolder() && after.isFolder() && !before.isFolder():
		return before
	case now.kind == 'f' && after.kind == 'f' && before.kind == 'f':
		text, clean := merge.Text([]byte(after.text), []byte(now.text), []byte(before.text))
		if now.text = string(text); now.mode == after.mode {
			now.mode = before.mode
		}
		f.clash = f.clash || !clean
		return now
	}
	f.clash = true
	return before
}

// mend gives every path its folders, unless a file has the place of one.
func (f *forecast) mend(was snapshots) {
	f.mendTree(f.host, was.host)
	f.mendTree(f.view, was.view, f.host)
}

func (f *forecast) mendTree(t tree, sources ...tree) {
	for _, name := range pathsOf(t) {
		for folder := range relpath.Above(name) {
			if t[folder].exists() {
				f.clash = f.clash || !t[folder].isFolder()
				continue
			}
			t[folder] = node{look: look{'d', 0o755, ""}}
			if i := slices.IndexFunc(sources, func(source tree) bool { return source[folder].isFolder() }); i >= 0 {
				t[folder] = sources[i][folder]
			}
		}
	}
}
