package clone

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/held"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/mask"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// area is the clone of one host folder: the project, its git folder if that lies
// elsewhere, or a folder outside both.
type area struct {
	// config is the clone's own, so that each area knows the present git folders.
	config *Config
	name   string
	// path is the host's folder, and prefix that folder seen from the project.
	path, prefix string
	git          gitdir.Tree
	outside      *outsideArea
	layer        layer.Layer
	// dir holds the area's files.
	dir     string
	hidden  relpath.Set
	masks   *mask.Filter
	indexes indexes
	gits    gits

	// own is what the clone holds itself: an overlay's upper layer, or the copy.
	// view is what commands see. While a process lives, only view may be changed.
	host, own, view *nofollow.Dir
	// scratch lies on the same filesystem as own, out of any command's reach.
	scratch                 *nofollow.Dir
	sweeping                sync.WaitGroup
	hostWatcher, ownWatcher *watch.Watcher

	ledger track.Ledger
	// dirty says that the ledger differs from its file.
	dirty bool
	// unhandled is the host's news that the view has yet to catch up with.
	unhandled watch.Report
	// written is where commands wrote since the last scan, as far as that is known.
	// The sooner a scan sees a write, the fewer host edits come in doubt.
	written track.Scope
	// indirect is what the host's held files name; each sync looks anew.
	indirect func() *held.Indirect
	// worktrees has the ties that the scan found, by the path of git's record.
	worktrees map[string]*tie
	// exposed says that an overlay may be showing a real secret file.
	exposed bool
	// reshowDue says that staged secret files may have other values faked than the host's now have.
	reshowDue bool
	// unsearched is the folders that an overlay leaves out, and unignored the project's Filter.Unignored.
	unsearched relpath.Set
	unignored  map[string]string
	// hadFakes says which of likelySecretFiles have had any.
	hadFakes relpath.Set
	// live says that a process may be using the view, and commandRuns that one is a command's.
	live, commandRuns bool
	recording

	// ownNews is what commands did since the last scan.
	ownNews watch.Report
	// databases is those that commands have opened, and that do not follow the host yet.
	databases map[string]*databaseUse
	// shared counts the sandboxes that work on each real database.
	shared map[string]int
	// hostEdits is all that the host wrote since heardSince.
	hostEdits  map[string]hostEdit
	heardSince int64
	// unannounced is the host's large files that watchers will hear of once they are closed.
	unannounced relpath.Set
}

func newArea(config *Config, name, folder string) *area {
	return &area{
		config: config, name: name, path: folder, written: track.Scope{}, indexes: indexes{adapted: map[string]adaptedIndex{}},
		hostWatcher: watch.Blind(), ownWatcher: watch.Blind(), recording: recording{head: &history.Head{}, tagged: map[string]bool{}},
		databases: map[string]*databaseUse{}, shared: map[string]int{}, unannounced: relpath.Set{}, hadFakes: relpath.Set{},
		gits: gits{staged: map[string]*stagedGit{}, clear: relpath.Set{}},
	}
}

func (a *area) file(name string) string { return filepath.Join(a.dir, name) }

func (a *area) shown(name string) string {
	if a.outside != nil {
		shown, _ := filepath.Rel(a.config.Project, path.Join(a.path, name))
		return shown
	}
	if a.prefix == "." {
		return name
	}
	return path.Join(a.prefix, name)
}

// open must be followed by close, even when it fails.
func (a *area) open() (err error) {
	if a.host, err = nofollow.Open(a.path); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	if err := a.openOwn(); err != nil {
		return err
	}
	a.unhandled.Incomplete = true
	if !a.config.blind && !a.host.Remote() {
		hidden := a.hidden
		a.hostWatcher = watch.Start(a.path, func(name string) bool { return hidden[name] || a.git.IsObject(name) }, a.config.Changed)
	}
	if !a.config.blind {
		a.ownWatcher = watch.Start(a.layer.Path(), a.needsNoBase, a.config.Changed)
	}
	a.view, err = a.layer.Open(layer.Dirs{Host: a.host, Own: a.own, Scratch: a.scratch})
	return err
}

// needsNoBase reports a folder in which a command's writes cannot meet the host's. It is watched
// only once a scan has entered it, which spares the command that fills it.
func (a *area) needsNoBase(folder string) bool {
	host, _ := a.host.Stat(folder)
	return !host.IsFolder() || a.git.IsObject(folder)
}

// openState opens what every kind of area keeps in dir: the ledger, and an empty scratch.
func (a *area) openState() (err error) {
	if err := a.ledger.Read(a.file("ledger")); err != nil {
		return err
	}
	if err := errors.Join(nofollow.RemoveTree(a.file("scratch")), os.MkdirAll(a.file("scratch"), 0o700)); err != nil {
		return err
	}
	// From here on, a copy is a clone whose top folder hides the host's.
	a.ledger.Root.Covers = !a.layer.ShowsHost()
	if a.scratch, err = nofollow.Open(a.file("scratch")); err == nil {
		a.scratch.Force()
	}
	return err
}

func (a *area) openOwn() error {
	dir, err := nofollow.Open(a.dir)
	if err != nil {
		return err
	}
	defer dir.Force().Close()
	top, err := a.host.Stat(".")
	if err != nil {
		return err
	}
	ownName := filepath.Base(a.layer.Path())
	if err := dir.Mkdir(ownName, top.Mode|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	a.own, err = dir.Sub(ownName)
	return err
}

func (a *area) close() {
	a.saveLedger(true)
	a.sweeping.Wait()
	a.outside.stopWatching()
	a.hostWatcher.Close()
	a.ownWatcher.Close()
	for _, dir := range []*nofollow.Dir{a.host, a.own, a.view, a.scratch, a.gits.files} {
		dir.Close()
	}
}

// replaced reports whether the host's folder is no longer the one that was opened.
func (a *area) replaced() bool {
	now, err := nofollow.Open(a.path)
	if err != nil {
		return true
	}
	defer now.Close()
	current, _ := now.Stat(".")
	opened, _ := a.host.Stat(".")
	return current.Inode != opened.Inode
}

// saveLedger leaves a large ledger for later, unless forced.
func (a *area) saveLedger(force bool) {
	if a.dirty && (force || !a.ledger.IsLarge()) {
		a.dirty = statefile.Write(a.file("ledger"), &a.ledger) != nil
	}
}

func saveLedgers(areas []*area, force bool) {
	for _, a := range areas {
		a.saveLedger(force)
	}
}

// outwait makes sure that a write after the coming read gets a newer stamp than
// one from this moment. An idle overlay is spared, as nothing can write to it.
func (a *area) outwait(nanos int64) {
	if a.live || !a.layer.ShowsHost() {
		nofollow.Outwait(nanos)
	}
}

func (c *Clone) openFiles() map[*area]map[string]bool {
	open := map[*area]map[string]bool{}
	for _, a := range c.areas {
		open[a] = a.openFiles()
	}
	return open
}

// openFiles returns the paths in the view that processes hold, and whether for writing.
func (a *area) openFiles() map[string]bool {
	open := map[string]bool{}
	if a.live {
		folder := a.seenAt()
		for name, writing := range a.config.Sandboxes.OpenFiles(folder) {
			if inside, ok := relpath.Within(folder, name); ok && inside != "." {
				open[inside] = writing
			}
		}
	}
	return open
}

// seenAt is where commands find the view. macOS cannot put it in the project's place.
func (a *area) seenAt() string {
	if runtime.GOOS != "darwin" {
		return a.path
	}
	resolved, _ := filepath.EvalSymlinks(a.layer.Path())
	return relpath.OnDisk(cmp.Or(resolved, a.layer.Path()))
}
