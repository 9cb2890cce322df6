package clone

import (
	"errors"

	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// No call replaces a file only if it is still the one that was looked at, and a command can write
// between the look and the rename. So the old version is moved aside and looked at there, where no
// command finds it. If it turns out to be a command's, it goes back.

// isContested reports a write whose old version a command may change at any moment.
func (a *area) isContested(w *write) bool { return w.yields && a.live && w.from.HasContent() }

// isAsStamped reports whether a version that was moved aside is the write's old one.
func (a *area) isAsStamped(w *write, dir *nofollow.Dir, aside string) bool {
	if dir == a.view {
		dir = a.own
	}
	written := inuse.Certainly(dir, aside)
	found, _ := dir.Stat(aside)
	return !written && found.Like(w.from) && (w.unowned || found.Inode == w.from.Inode)
}

// replace renames a temporary file over the write's old version.
func (a *area) replace(w *write, dir *nofollow.Dir, temporary string) error {
	if !a.isContested(w) {
		return dir.Replace(temporary, a.view, w.path)
	}
	placed, err := dir.Stat(temporary)
	if err != nil {
		return err
	}
	// In this order, the last that a watcher hears of the path is that a file has come.
	if err := a.view.Exchange(w.path, dir, temporary); nofollow.IsGone(err) {
		return err
	} else if err != nil {
		return dir.Replace(temporary, a.view, w.path) // The filesystem cannot exchange.
	}
	if a.isAsStamped(w, dir, temporary) {
		_ = dir.Unlink(temporary) // Or it goes as a leftover.
		return nil
	}
	// If a command has replaced the path yet again, that version is the one to stay.
	for {
		back, _ := dir.Stat(temporary)
		if err := a.view.Exchange(w.path, dir, temporary); err != nil {
			return err
		}
		if found, _ := dir.Stat(temporary); found.Inode == placed.Inode {
			return nofollow.ErrChanged
		}
		placed = back
	}
}

// remove takes the write's old version out of the view.
func (a *area) remove(w *write) error {
	if !a.isContested(w) || w.unowned {
		return a.view.Unlink(w.path)
	}
	dir, aside := a.layer.Temporary(w.path)
	if err := a.view.Replace(w.path, dir, aside); err != nil {
		return err
	}
	defer func() { _ = dir.Unlink(aside) }()
	if a.isAsStamped(w, dir, aside) {
		return nil
	}
	return errors.Join(nofollow.ErrChanged, dir.Move(aside, a.view, w.path))
}
