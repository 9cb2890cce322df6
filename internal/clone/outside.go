package clone

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// What a command writes outside the project lands in a folder of the session's, such
// as the private home. Each of those is an area too: a copy that began empty and never
// follows the host. Its changes are held, and delete nothing on the host.

// surroundings is what is stored about those areas. It outlives a change in the kind of clone.
type surroundings struct {
	Layout outside.Layout
	// Moves has, for a path of the project, the real path that a command moved it to.
	Moves map[string]string
	// Archives has, for a deleted tree that git cannot restore, the real path of a file that was written along with that.
	Archives map[string]string
	// Worktrees is the real paths of those that commands added.
	Worktrees map[string]bool
	// Searched is the time, in nanoseconds, up to which moves have been looked for.
	Searched int64
	// Told is the lines outside the project that a command's end has named already,
	// and Waiting those in it that are tied to one.
	Told, Waiting map[string]bool

	// began is when the latest command did, or 0.
	began int64
	// unopened says that the areas are not yet those of Layout, as after a full disk.
	unopened bool
}

// outsideArea is what only an area outside the project has.
type outsideArea struct {
	folder     outside.Folder
	sessionDir string
	rules      *outside.Rules
	// provided has the digests of the files that parcai itself put there.
	provided map[string]string
	// hostless says that the host has no such folder, so that nothing can be applied.
	hostless bool
	// watcher is nil while the area is small enough to be walked after each command.
	watcher *watch.Watcher
	large   bool
}

func outsideDir(sessionDir string) string { return filepath.Join(sessionDir, "outside") }

func (c *Clone) surroundingsFile() string { return filepath.Join(outsideDir(c.config.Dir), "state") }

// inside returns the project's area, and its git folder's if it has one.
func (c *Clone) inside() []*area { return c.areas[:len(c.areas)-len(c.outside)] }

// Surround says where the next command writes outside the project. It costs nothing while that stays the same.
func (c *Clone) Surround(layout outside.Layout) error {
	defer func() { c.around.began = nofollow.StampClock() }()
	layout = c.around.Layout.With(layout)
	if layout.Equal(c.around.Layout) && !c.around.unopened {
		return nil
	}
	c.around.Layout = layout
	err := c.saveSurroundings()
	if err == nil {
		c.closeOutside()
		err = c.openOutside()
	}
	c.around.unopened = err != nil
	return err
}

func (c *Clone) saveSurroundings() error {
	if err := os.MkdirAll(outsideDir(c.config.Dir), 0o700); err != nil {
		return err
	}
	return statefile.Write(c.surroundingsFile(), c.around)
}

// openOutside adds the areas outside the project to the others.
func (c *Clone) openOutside() error {
	c.around = surroundings{Moves: map[string]string{}, Worktrees: map[string]bool{}, Told: map[string]bool{}}
	// After damage, the next command says again where they are.
	if err := statefile.Read(c.surroundingsFile(), &c.around); errors.Is(err, statefile.ErrNewer) {
		return err
	}
	defer c.renewRules()
	for _, folder := range c.around.Layout.Folders {
		a := newArea(&c.config, fmt.Sprintf("%.6x", sha256.Sum256([]byte(folder.Own+"\x00"+folder.Host))), folder.Host)
		a.outside = &outsideArea{folder: folder, sessionDir: c.config.Dir}
		a.layer = layer.Copy(folder.Host, filepath.Join(c.config.Dir, folder.Own))
		a.git.Sides = []string{folder.Host, a.layer.Path()}
		a.dir = filepath.Join(outsideDir(c.config.Dir), a.name)
		if err := a.openOutside(); err != nil {
			a.close()
			if nofollow.IsGone(err) {
				continue
			}
			return err
		}
		c.areas, c.outside = append(c.areas, a), append(c.outside, a)
	}
	return nil
}

func (a *area) openOutside() error {
	session, err := nofollow.Open(a.outside.sessionDir)
	if err != nil {
		return err
	}
	defer session.Force().Close()
	if a.own, err = session.Sub(a.outside.folder.Own); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	if a.view, err = a.layer.Open(layer.Dirs{Own: a.own, Scratch: a.scratch}); err != nil {
		return err
	}
	if a.host, err = nofollow.OpenReal(a.path); err != nil {
		a.outside.hostless = true
		a.host, err = a.scratch.Sub(".")
	}
	return err
}

func (c *Clone) closeOutside() {
	for _, a := range c.outside {
		a.close()
	}
	c.areas, c.outside = c.inside(), nil
}

// renewRules follows a change in the surroundings.
func (c *Clone) renewRules() {
	kept := slices.AppendSeq(slices.Collect(maps.Keys(c.around.Worktrees)), maps.Values(c.around.Moves))
	for _, a := range c.outside {
		a.outside.rules = c.around.Layout.Rules(a.outside.folder, c.config.Project, kept)
		a.outside.stopWatching()
	}
}

func (o *outsideArea) stopWatching() {
	if o != nil && o.watcher != nil {
		o.watcher.Close()
		o.watcher = nil
	}
}

// locateOutside returns the area that takes the writes to a real path, or nil, and the path in it.
func (c *Clone) locateOutside(name string) (found *area, inside string) {
	for _, a := range c.outside {
		if within, ok := relpath.Within(a.path, name); ok && (found == nil || len(a.path) > len(found.path)) {
			found, inside = a, within
		}
	}
	return found, inside
}

// writtenOutside stamps what commands see at a real path outside the project.
func (c *Clone) writtenOutside(name string) stamp {
	a, inside := c.locateOutside(name)
	if a == nil {
		return stamp{}
	}
	own, _ := a.own.Stat(inside)
	return own
}

// syncAll is a whole sync that also finds the changes outside the project.
func (c *Clone) syncAll() ([]*item, error) {
	items, err := c.sync(whole)
	if err != nil {
		return nil, err
	}
	outer, err := c.scanOutside()
	if err != nil {
		return nil, err
	}
	tieOutside(items, outer)
	return append(items, outer...), nil
}

// scanOutside finds every change outside the project.
func (c *Clone) scanOutside() (items []*item, err error) {
	for _, a := range c.outside {
		s := outsideScanner{area: a}
		if err := s.scan(nil); err != nil {
			return nil, err
		}
		a.live = len(s.items) > 0 && a.config.Sandboxes.Busy()
		items = append(items, s.items...)
	}
	return items, c.forgetUnstaged(items)
}

// afterStepOutside takes in what an apply or a discard did outside the project, if anything.
func (c *Clone) afterStepOutside() error {
	if !slices.ContainsFunc(c.outside, func(a *area) bool { return a.dirty }) {
		return nil
	}
	_, err := c.scanOutside()
	saveLedgers(c.outside, true)
	if err != nil || len(c.around.Waiting) == 0 {
		return err
	}
	// What waits from now on may do so for a new reason.
	c.around.Waiting = nil
	return c.saveSurroundings()
}

// StagedOutside names the changes outside the project in a few words, or returns "".
func (c *Clone) StagedOutside() (string, error) {
	items, err := c.syncAll()
	var lines []string
	for _, it := range items {
		if it.area.outside != nil {
			lines = append(lines, it.line())
		}
	}
	return history.ListSome(slices.Compact(lines)), err
}

// WroteOutside reports whether a session that has no clone has changes outside its project.
func WroteOutside(config Config, layout outside.Layout) (wrote bool) {
	for _, folder := range layout.Folders {
		o := outsideArea{folder: folder, sessionDir: config.Dir, rules: layout.Rules(folder, config.Project, nil)}
		if !o.rules.Enters(".") {
			continue
		}
		own, err := nofollow.Open(filepath.Join(config.Dir, folder.Own))
		if err != nil {
			continue
		}
		wrote = wrote || o.holdsWork(own.Force())
		own.Close()
	}
	return wrote
}
