package clone

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// write makes one path of the view another version.
type write struct {
	path     string
	from, to stamp
	source   nofollow.Version
	// forced goes ahead even if a command has changed the path since from was stamped.
	forced bool
	// yields leaves a file that a command has opened for writing since the processes were listed.
	yields bool
	// unowned says that from is the host's own file, seen through the overlay.
	unowned bool

	// done says that the path is now the clone's own version result.
	done   bool
	result stamp
}

// rewrite carries out writes, given in path order, through the view. It passes over
// those that a running command or the host gets in the way of.
func (a *area) rewrite(writes []write) error {
	for _, pass := range a.inGitOrder(writes) {
		if err := a.rewriteAtOnce(pass); err != nil {
			return err
		}
	}
	return nil
}

func (a *area) rewriteAtOnce(writes []*write) error {
	skipped := make([]bool, len(writes))
	run := func(i int, step func(*write) error) error {
		if skipped[i] {
			return nil
		}
		err := a.excluding(writes[i], step)
		skipped[i] = err != nil
		if nofollow.IsGone(err) || errors.Is(err, nofollow.ErrChanged) || errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	for i := range slices.Backward(writes) {
		if err := run(i, a.clear); err != nil {
			return err
		}
	}
	// A path that is still there in another spelling is not this write's to replace.
	names := a.view.Speller()
	for i, w := range writes {
		if w.to.Exists() && names.Misspelled(w.path) {
			skipped[i] = true
			if w.forced {
				return problem.New("cannot bring back %s, which is there in another spelling", w.path).Hint("rename that, and try again")
			}
		}
	}
	for i := range writes {
		if err := run(i, a.makeFolder); err != nil {
			return err
		}
	}
	failure := parallel.Each(len(writes), func(done int) error { return a.config.Progress("copying", done, len(writes)) },
		func(i int) error { return run(i, a.placeFile) })
	// Also after a failure, or folders would stay open and read as changed.
	for i := range slices.Backward(writes) {
		failure = errors.Join(failure, run(i, a.closeFolder))
		if writes[i].done && writes[i].unowned {
			a.markTakenOver(writes[i])
		}
	}
	return failure
}

// excluding keeps connections from a database while one of its side files is replaced.
func (a *area) excluding(w *write, step func(*write) error) error {
	database, side := sqlitefile.Split(w.path)
	if w.yields && a.live && side != "" {
		release, ok := inuse.Exclude(a.own, database)
		defer release()
		if !ok {
			return nofollow.ErrChanged
		}
	}
	return step(w)
}

// unchanged fails if a command has written the path since it was stamped.
func (a *area) unchanged(w *write) error {
	if w.forced || !a.live || !w.from.HasContent() {
		return nil
	}
	if w.yields && inuse.Certainly(a.own, w.path) {
		return nofollow.ErrChanged
	}
	now, err := a.own.Stat(w.path)
	if untouched := now.Like(w.from) && now.Inode == w.from.Inode; err == nil && !untouched && (!w.unowned || now.Exists()) {
		return nofollow.ErrChanged
	}
	return err
}

// clear removes the old version, unless the new one can be renamed over it.
func (a *area) clear(w *write) error {
	var err error
	switch {
	case !w.from.Exists() || w.from.IsFolder() && w.to.IsFolder() || !w.from.IsFolder() && w.to.HasContent():
	case w.from.IsFolder() && w.forced && w.to.Exists():
		err = a.view.RemoveAll(w.path)
	case w.from.IsFolder():
		err = a.view.Rmdir(w.path)
	default:
		if err = a.unchanged(w); err == nil {
			err = a.remove(w)
		}
	}
	if nofollow.IsGone(err) {
		err = nil
	}
	// A socket or device is not copied, and stays absent.
	w.done = err == nil && !w.to.IsFolder() && !w.to.HasContent()
	return err
}

func (a *area) makeFolder(w *write) error {
	if !w.to.IsFolder() || w.from.IsFolder() {
		return nil
	}
	err := a.view.Mkdir(w.path, w.to.Mode|0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil // The overlay shows the host's.
	}
	if err == nil && w.source.Dir != nil {
		a.copyAttributes(w.source, w.path, w.to.Mode|0o700)
	}
	return err
}

// copyAttributes goes behind an overlay, which refuses an ACL that names other users.
// Where it fails, an apply still keeps the host's, unless the path was renamed.
func (a *area) copyAttributes(source nofollow.Version, name string, mode uint32) {
	if attributes := source.Dir.Attributes(source.Name); len(attributes) > 0 {
		_ = a.own.SetAttributes(name, attributes, mode)
	}
}

func (a *area) closeFolder(w *write) (err error) {
	if !w.to.IsFolder() {
		return nil
	}
	if now, err := a.view.Stat(w.path); err != nil || !now.IsFolder() {
		return err
	} else if now.Mode != w.to.Mode {
		if err := a.view.Chmod(w.path, w.to.Mode); err != nil {
			return err
		}
	}
	w.result, err = a.own.Stat(w.path)
	w.done = err == nil
	return err
}

func (a *area) placeFile(w *write) error {
	if !w.to.HasContent() {
		return nil
	}
	dir, temporary := a.layer.Temporary(w.path)
	err := w.source.CopyTo(dir, temporary, w.to.Mode)
	if errors.Is(err, fs.ErrPermission) && w.source.Dir == a.host && !w.from.HasContent() {
		w.done = true // Commands could not read it either.
		return nil
	}
	if err != nil {
		return err
	}
	if dir == a.view && w.to.Type == nofollow.File {
		a.copyAttributes(w.source, temporary, w.to.Mode)
	}
	copied, err := dir.Stat(temporary)
	if err == nil {
		err = a.unchanged(w)
	}
	if err == nil && (w.from.Exists() || w.forced) {
		err = a.replace(w, dir, temporary)
	} else if err == nil {
		err = dir.Move(temporary, a.view, w.path)
	}
	if err != nil {
		_ = dir.Unlink(temporary)
		return err
	}
	w.result, err = a.own.Stat(w.path)
	w.done = err == nil
	if w.done && !w.result.Like(copied) {
		w.result = copied // Written already, which the next scan must see.
	}
	return err
}

// markTakenOver records a host file that the clone now holds itself, and the folders
// that came with it, which must go when the host's do.
func (a *area) markTakenOver(w *write) {
	a.ledger.Root.Ensure(w.path).MarkSynced(w.result, w.to)
	a.markFoldersTakenOver(w.path)
}

// markFoldersTakenOver records the folders above a path.
func (a *area) markFoldersTakenOver(name string) {
	a.dirty = true
	for folder := range relpath.Above(name) {
		own, _ := a.own.Stat(folder)
		host, _ := a.host.Stat(folder)
		if e := a.ledger.Root.Ensure(folder); !e.Known && own.Same(host) {
			e.MarkSynced(own, host)
		}
	}
}
