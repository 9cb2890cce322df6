package layer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Mounter keeps a session's overlays mounted.
type Mounter interface {
	// Mount mounts an overlay and returns its open root.
	Mount(overlay plan.Overlay) (*os.File, error)
	// Refresh makes an overlay forget the lookups that no process holds.
	Refresh(name string) error
	Unmount(name string) error
}

// Overlay returns a layer in the folder dir that holds only what differs from host, and excludes the hidden paths.
func Overlay(name, host, dir string, hidden relpath.Set, mounter Mounter) Layer {
	mount := plan.Overlay{Name: name, Lower: []string{filepath.Join(dir, "masks"), host}, Upper: filepath.Join(dir, "upper"), Work: filepath.Join(dir, "work")}
	return &overlay{plan: mount, excluded: mount.Lower[0], host: host, hidden: hidden, mounter: mounter}
}

type overlay struct {
	Dirs
	plan plan.Overlay
	// excluded is a folder that lies over host and deletes paths. Unlike a mount over
	// them, that holds when the host replaces one, or makes it later.
	excluded, host string
	hidden         relpath.Set
	mounter        Mounter
	view           *nofollow.Dir
}

func (o *overlay) Mount() plan.Mount {
	return plan.Mount{Kind: plan.CopyOnWrite, Target: o.host, Source: o.plan.Name, Why: why}
}

func (o *overlay) Open(dirs Dirs) (*nofollow.Dir, error) {
	o.Dirs = dirs
	// SetOpaque is a probe: an overlay mounts without extended attributes, and fails later.
	err := errors.Join(os.MkdirAll(o.plan.Work, 0o700), o.Scratch.SetOpaque("."), nofollow.RemoveTree(o.excluded), os.Mkdir(o.excluded, 0o700))
	for name := range o.hidden {
		err = cmp.Or(err, o.Exclude(name))
	}
	if err != nil {
		return nil, err
	}
	root, err := o.mounter.Mount(o.plan)
	if err == nil {
		o.view = nofollow.FromFile(root).Force()
	} else if cause := os.MkdirAll(filepath.Join(o.Scratch.Path(), "room/for/a/few"), 0o700); problem.IsNoSpace(cause) {
		err = cause // The kernel does not say why it could not make its work files.
	}
	return o.view, err
}

func (o *overlay) Close() error {
	if o.view == nil {
		return nil
	}
	return o.mounter.Unmount(o.plan.Name)
}

func (o *overlay) Path() string                  { return o.plan.Upper }
func (*overlay) ShowsHost() bool                 { return true }
func (o *overlay) Refresh() error                { return o.mounter.Refresh(o.plan.Name) }
func (o *overlay) Delete(name string) error      { return o.Own.MakeWhiteout(name) }
func (*overlay) Omits(folder *nofollow.Dir) bool { return folder.IsMountPoint() }

// CopyUp changes nothing, which is enough to make the overlay copy the path.
func (o *overlay) CopyUp(name string) error { return o.view.Chown(name, -1, -1) }

func (o *overlay) Exclude(name string) error {
	excluded, err := nofollow.Open(o.excluded)
	if err != nil {
		return err
	}
	defer excluded.Force().Close()
	for _, folder := range slices.Backward(slices.Collect(relpath.Above(name))) {
		mode := uint32(0o755)
		if host, _ := o.Host.Stat(folder); host.IsFolder() {
			mode = host.Mode
		}
		if err := excluded.Mkdir(folder, mode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return excluded.MakeWhiteout(name)
}

func (o *overlay) Include(name string) error {
	if err := os.RemoveAll(filepath.Join(o.excluded, name)); err != nil {
		return err
	}
	for folder := range relpath.Above(name) {
		_ = os.Remove(filepath.Join(o.excluded, folder)) // It stays if it excludes something else.
	}
	return nil
}

func (o *overlay) Excludes(name string) bool {
	_, err := os.Lstat(filepath.Join(o.excluded, name))
	return err == nil
}

func (*overlay) Decode(own nofollow.Stamp) nofollow.Stamp {
	if own.Type == nofollow.Whiteout {
		return nofollow.Stamp{}
	}
	return own
}

// Temporary lies in the view, since an overlay takes renames only from within itself.
func (o *overlay) Temporary(name string) (*nofollow.Dir, string) {
	return o.view, path.Join(path.Dir(name), TemporaryName())
}

func (*overlay) IsLeftover(base string) bool {
	const alphabet, length = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 26 // Those of rand.Text.
	random, found := strings.CutPrefix(base, TemporaryPrefix)
	return found && len(random) >= length && strings.Trim(random, alphabet) == ""
}
