package clone

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// TestAgainstPlainFolders runs longer with -rapid.checks=N -rapid.seed=N.
func TestAgainstPlainFolders(t *testing.T) {
	eachVariant(t, func(t *testing.T, v variant) {
		rapid.Check(t, func(t *rapid.T) {
			w := &world{session: newSession(v), t: t, steps: map[uint64]pastStep{}, editor: editor{tail: "\n1\n2\n3\n"}}
			defer w.remove()
			defer w.closeOnHost(t)
			for range rapid.IntRange(0, 8).Draw(t, "first edits") {
				w.edit(t, w.project)
			}
			host := readTree(w.project)
			w.model = model{maps.Clone(host), host, maps.Clone(host), relpath.Set{}}
			w.start()
			t.Repeat(map[string]func(*rapid.T){
				"command": w.runCommand, "command again": w.runCommand, "command once more": w.runCommand,
				"both": w.editOneFile, "host": w.editHost, "host again": w.editHost, "status": func(*rapid.T) { w.checkStatus() },
				"apply": w.applySome, "discard": w.discardSome, "checkpoint": w.saveSome,
				"undo": w.undoLast, "restart": w.restart,
				"host opens": w.openOnHost, "host writes": w.writeOnHost, "host closes": w.closeOnHost,
			})
			w.checkStatus()
		})
	})
}

// world is a real clone beside its model.
type world struct {
	*session
	model
	editor
	t *rapid.T
	// unseen is what commands have meddled with since the last whole scan.
	unseen []string
	steps  map[uint64]pastStep
	// writing is the files that a program on the host has open.
	writing []*os.File
}

// pastStep is the model before and after a step, and the paths that undoing it concerns.
type pastStep struct {
	before, after model
	paths         []string
}

func (w *world) readView() (view tree) {
	w.command(func(root string) { view = readTree(root) })
	return view
}

// expect compares both folders with the model, which takes their word for what is related to free.
func (w *world) expect(free []string) {
	view, host := w.readView(), readTree(w.project)
	w.mergeAll(w.openPaths())
	w.allowLateFollowing(view, host)
	for _, name := range w.staged() {
		// The clone may know a base that the model does not.
		if w.base[name] == unknown && view[name].kind == 'f' && w.view[name].kind == 'f' && host[name].kind == 'f' && view[name].look != w.view[name].look {
			free = append(free, name)
		}
	}
	for side, pair := range map[string][2]tree{"view": {view, w.view}, "host": {host, w.host}} {
		for _, name := range differing(pair[0], pair[1]) {
			if !related(name, free) {
				w.t.Fatalf("the %s has %v at %q, want %v\nview %q\nhost %q", side, pair[0][name], name, pair[1][name], view, host)
			}
		}
	}
	for name := range host {
		if w.base[name] == w.host[name] {
			w.base[name] = host[name]
		}
	}
	w.view, w.host = view, host
	w.forgetUnstaged()
	if len(free) > 0 {
		w.adoptConflicts(must(w.Status(nil)), func(name string) bool { return related(name, free) })
	}
}

func (w *world) adoptConflicts(status Status, where func(string) bool) {
	w.unseen = nil
	for _, name := range w.staged() {
		if where(name) {
			w.base[name] = unknown
		}
	}
	for _, change := range status.Changes {
		if !change.Conflict && !w.view[change.Path].isFolder() && where(change.Path) {
			w.base.set(change.Path, w.host[change.Path])
			delete(w.doubtful, change.Path)
		}
	}
}

// checkStatus returns the conflicts.
func (w *world) checkStatus() relpath.Set {
	status := must(w.Status(nil))
	w.unseen = nil
	w.expect(nil)
	certain, possible, conflicts := w.conflicts(nil), w.conflicts(w.doubtful), relpath.Set{}
	var listed []string
	for _, change := range status.Changes {
		name := change.Path
		listed, conflicts[name] = append(listed, name), change.Conflict
		if change.Conflict && !possible[name] || !change.Conflict && certain[name] {
			w.t.Fatalf("%q: conflict is %t, with view %v, host %v, base %v", name, change.Conflict, w.view[name], w.host[name], w.base[name])
		}
		if (change.Kind == Deleted) == w.view[name].exists() || change.Kind == Added && w.host[name].exists() {
			w.t.Fatalf("%q is listed as kind %d", name, change.Kind)
		}
	}
	if want := slices.DeleteFunc(w.staged(), w.implied); !slices.Equal(listed, want) {
		w.t.Fatalf("status lists %q, want %q\nview %q\nhost %q", listed, want, w.view, w.host)
	}
	if has := must(w.HasChanges()); has != (len(listed) > 0) {
		w.t.Fatalf("HasChanges is %t with %q", has, listed)
	}
	return conflicts
}

func (w *world) runCommand(t *rapid.T) {
	before, earlier := w.conflicts(w.doubtful), w.clone()
	activity := w.begin(func(root string) {
		w.unseen = append(w.unseen, w.edit(t, root)...)
		w.view = readTree(root)
	})
	w.finish(activity, nil)
	if step, found := w.history.Find(activity.Step); found {
		w.remember(&step, earlier)
	} else {
		w.remember(nil, earlier)
	}
	// A conflict that a command resolves is over only once a scan has seen that.
	if slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return !w.isStaged(name) }) ||
		rapid.IntRange(0, 3).Draw(t, "settle") == 3 {
		w.checkStatus()
	}
}

// editOneFile has a command and then the host write one file, as random edits seldom do.
func (w *world) editOneFile(t *rapid.T) {
	names := slices.DeleteFunc(pathsOf(w.host), func(name string) bool { return w.host[name].kind != 'f' || w.view[name].kind != 'f' })
	if len(names) == 0 {
		t.Skip()
	}
	name := rapid.SampledFrom(names).Draw(t, "file")
	rewrite := func(root string, old node) {
		w.versions++
		_, rest, _ := strings.Cut(old.text, "\n")
		old.text = fmt.Sprintf(rapid.SampledFrom([]string{"v%03d\n" + rest, old.text + "v%03d\n"}).Draw(t, "text"), w.versions)
		retype(root, name, old)
	}
	w.command(func(root string) {
		rewrite(root, w.view[name])
		w.view = readTree(root)
	})
	w.checkStatus()
	rewrite(w.project, w.host[name])
	w.hostMeddled([]string{name})
}

func (w *world) editHost(t *rapid.T) { w.hostWorks(t, 1, func() {}) }

// hostWorks makes some edits, and calls then before the clone learns of them.
func (w *world) hostWorks(t *rapid.T, least int, then func()) {
	var meddled []string
	for range rapid.IntRange(least, 2).Draw(t, "edits") {
		meddled = append(meddled, w.edit(t, w.project)...)
	}
	then()
	w.hostMeddled(meddled)
}

func (w *world) hostMeddled(meddled []string) {
	var free []string
	host := readTree(w.project)
	for _, name := range pathsOf(w.view, w.host, host) {
		if !slices.ContainsFunc(meddled, func(top string) bool { return relpath.Holds(top, name) }) {
			continue
		}
		w.doubtful[name] = true
		// Once the host's version is gone, nothing tells whether a command had left it as it was.
		if !w.isStaged(name) && related(name, w.unseen) && (w.kind == Overlay || !w.view[name].isFolder()) {
			free = append(free, name)
		}
	}
	w.follow(host)
	w.expect(free)
}

func (w *world) restart(t *rapid.T) {
	if rapid.Bool().Draw(t, "crash") {
		w.crash()
	} else {
		w.stop()
		w.unseen = nil
	}
	unseen := w.unseen
	w.hostWorks(t, 0, w.start)
	// A file that a command made anew does not say whether the host had one.
	for _, name := range w.staged() {
		if related(name, unseen) && w.kind == Overlay && !w.host[name].exists() && w.base[name].exists() {
			w.base[name] = unknown
		}
	}
}

func (w *world) drawPaths(t *rapid.T) (paths []string, picked relpath.Set) {
	name := rapid.SampledFrom(append([]string{".", ".", "."}, pathsOf(w.view, w.host)...)).Draw(t, "path")
	return w.abs(name), relpath.Set{name: true}
}

var versionLine = regexp.MustCompile(`v\d{3}`)

// texts returns every version that either side or the timeline has.
func (w *world) texts() map[string]bool {
	texts := map[string]bool{}
	for _, t := range []tree{w.view, w.host, readTree(historyDir(filepath.Join(w.top, "state")))} {
		for _, n := range t {
			for _, text := range versionLine.FindAllString(n.text, -1) {
				texts[text] = true
			}
		}
	}
	return texts
}

func (w *world) losesNothing() (verify func()) {
	before := w.texts()
	return func() {
		after := w.texts()
		for text := range before {
			if !after[text] {
				w.t.Fatalf("%s is lost", text)
			}
		}
	}
}

func (w *world) remember(step *timeline.Step, before model) {
	paths := slices.Concat(differing(before.view, w.view), differing(before.host, w.host))
	if step == nil && len(paths) > 0 {
		w.t.Fatalf("no step for %q", paths)
	}
	if step != nil {
		w.steps[step.ID] = pastStep{before, w.clone(), paths}
	}
}

func (w *world) applySome(t *rapid.T) {
	paths, picked := w.drawPaths(t)
	options := ApplyOptions{Paths: paths, Prefer: Side(rapid.IntRange(0, 2).Draw(t, "prefer"))}
	options.Automatic = rapid.Bool().Draw(t, "automatic") && options.Prefer != CloneSide
	conflicts, verify := w.checkStatus(), w.losesNothing()
	var free []string
	switch options.Prefer {
	case CloneSide:
		conflicts = nil
	case HostSide:
		// Which folders around a conflict go with it is left open, but the host's files must stay.
		free = w.contested(conflicts, picked)
	}
	before, open := w.clone(), w.openPaths()
	blocked := w.blockedBy(open, conflicts)
	outcome := must(w.Apply(options))
	w.expectOpen(open)
	w.apply(picked, blocked)
	w.expect(free)
	verify()
	for _, name := range free {
		if old := before.host[name]; old.exists() && !old.isFolder() && (w.host[name] != old || w.isStaged(name)) {
			t.Fatalf("the host's %q did not win", name)
		}
	}
	w.expectLaterTimes(before)
	if left := len(outcome.Left) > 0; left != slices.ContainsFunc(w.staged(), picked.Covers) || left && options.Prefer == CloneSide && len(open) == 0 {
		t.Fatalf("left %v, with %q staged", outcome.Left, w.staged())
	}
	if len(free) == 0 {
		w.remember(outcome.Step, before)
	}
}

// contested adds the deleted folders whose mode the host has changed, which status does not list.
func (m model) contested(conflicts, picked relpath.Set) []string {
	return slices.DeleteFunc(m.staged(), func(name string) bool {
		remoded := m.removesFolder(name) && (m.base[name] != m.host[name] || m.doubtful[name])
		return !picked.Covers(name) || !conflicts[name] && !remoded
	})
}

func (w *world) expectLaterTimes(before model) {
	for _, name := range differing(before.host, w.host) {
		old, now := before.host[name], w.host[name]
		if now.modTime < before.view[name].modTime || old.kind == 'f' && now.kind == 'f' && now.text != old.text && now.modTime <= old.modTime {
			w.t.Fatalf("%q does not look changed", name)
		}
	}
}

func (w *world) discardSome(t *rapid.T) {
	paths, picked := w.drawPaths(t)
	before, verify := w.clone(), w.losesNothing()
	outcome := must(w.Discard(DiscardOptions{Paths: paths}))
	w.dropStaged(picked.Covers)
	w.expect(nil)
	verify()
	w.remember(outcome.Step, before)
}

func (w *world) saveSome(t *rapid.T) {
	paths, picked := w.drawPaths(t)
	outcome := must(w.Checkpoint(history.Scope{Clone: paths}, ""))
	w.expect(nil)
	names := slices.Collect(maps.Keys(picked))
	// A path inside a removed folder is saved with all of that folder, which the model leaves open.
	if !slices.ContainsFunc(slices.Collect(relpath.Above(names[0])), w.removesFolder) {
		w.steps[outcome.Step.ID] = pastStep{w.clone(), w.clone(), names}
	}
}
