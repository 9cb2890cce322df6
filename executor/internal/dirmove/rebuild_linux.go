package dirmove

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// place is an entry whose path from the overlay's root is known.
type place struct {
	entry
	inOverlay string
}

// workshop is where folders that the overlay cannot rename are replaced, one at
// a time, with equal ones that it can.
type workshop struct {
	entry
	journal *journal
	inside  int
}

func (w *workshop) fresh() entry { return entry{dir: w.inside, name: freshName} }

// isStuck tries a rename that cannot succeed, since the workshop is not empty.
// The overlay's own refusal comes first.
func (w *workshop) isStuck(folder entry) (bool, error) {
	err := unix.Renameat(folder.dir, folder.name, w.dir, w.name)
	if errors.Is(err, unix.EXDEV) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return errors.Is(err, unix.EXDEV), nil
	}
	return false, err
}

// mayBeStuck copies a folder itself up. One that spans layers then has one link.
// On btrfs, so has every folder.
func mayBeStuck(folder entry) (bool, error) {
	stat, err := folder.stat()
	if err == nil {
		err = folder.copyUp(&stat)
	}
	if err != nil || !isFolderStat(&stat) {
		return false, err
	}
	stat, err = folder.stat()
	return stat.Nlink == 1, err
}

// copyUpAll does the slow part of a rebuild, which changes nothing that can be
// seen. It copies several files at once: the overlay syncs each copy, and those
// syncs can share one write of the filesystem's journal.
func copyUpAll(folder entry, wanted func() bool) error {
	if stuck, err := mayBeStuck(folder); !stuck {
		return err
	}
	original, err := folder.stat()
	if err != nil {
		return err
	}
	// The overlay keeps a folder's times only while copies succeed, one at a time.
	defer folder.setTimes(&original)
	dir, err := folder.open()
	if err != nil {
		return unlessClosed(err)
	}
	defer unix.Close(dir)
	files, failed := errgroup.WithContext(context.Background())
	files.SetLimit(8)
	err = eachEntry(dir, func(e entry) error {
		if !wanted() {
			return unix.ECANCELED
		}
		stat, err := e.stat()
		if err = cmp.Or(failed.Err(), err); err != nil {
			return err
		}
		if isFolderStat(&stat) {
			return copyUpAll(e, wanted)
		}
		files.Go(func() error { return unlessGone(e.copyUp(&stat)) })
		return nil
	})
	return unlessClosed(cmp.Or(files.Wait(), err))
}

// unlessClosed leaves a folder that may not be read to the rebuild, which opens it up.
func unlessClosed(err error) error {
	if errors.Is(err, unix.EACCES) {
		return nil
	}
	return err
}

// rebuild works from the bottom up, so that to other processes each folder is in
// pieces only for a moment. It stops between folders once it is no longer wanted.
func (w *workshop) rebuild(folder place, wanted func() bool) error {
	original, err := folder.stat()
	if err != nil || !isFolderStat(&original) {
		return err
	}
	if !wanted() {
		return unix.ECANCELED
	}
	if err := w.makeWritable(folder, original.Mode); err != nil {
		return err
	}
	if stuck, err := w.isStuck(folder.entry); !stuck {
		return err
	}
	// Whichever folder has the name in the end, the old or the new, gets these.
	defer folder.setTimes(&original)
	old, err := folder.open()
	if err != nil {
		return err
	}
	defer unix.Close(old)
	err = eachEntry(old, func(e entry) error { return w.rebuild(place{e, folder.inOverlay + "/" + e.name}, wanted) })
	if err != nil {
		return err
	}
	if err := w.replace(folder, old, original.Mode); err != nil {
		// If this fails too, the journal has it tried again.
		_ = moveBack(w.fresh(), folder.entry)
		return err
	}
	if err := unix.Unlinkat(w.inside, originName, 0); err != nil {
		return err
	}
	return w.fresh().mkdir()
}

// makeWritable is needed to empty a folder, and to give it a new parent. It lasts
// until the journal is finished.
func (w *workshop) makeWritable(folder place, mode uint32) error {
	if mode&unix.S_IRWXU == unix.S_IRWXU {
		return nil
	}
	if err := w.journal.note(fmt.Sprintf("%o %s", mode, folder.inOverlay)); err != nil {
		return err
	}
	if err := w.journal.file.Sync(); err != nil {
		return err
	}
	return folder.chmod(mode | unix.S_IRWXU)
}

// replace moves the entries themselves, so a file that is open stays the same file.
func (w *workshop) replace(folder place, old int, mode uint32) error {
	fresh, err := w.fresh().open()
	if err != nil {
		return err
	}
	defer unix.Close(fresh)
	if err := copyAttributes(old, fresh, folder.path()); err != nil {
		return err
	}
	if err := w.fresh().chmod(mode | unix.S_IRWXU); err != nil {
		return err
	}
	if err := unix.Symlinkat(folder.inOverlay, w.inside, originName); err != nil {
		return err
	}
	// A running process may add entries while the others are being moved.
	for range 4 {
		if err = eachEntry(old, func(e entry) error { return e.moveTo(entry{dir: fresh, name: e.name}) }); err == nil {
			err = unix.Renameat(w.inside, freshName, folder.dir, folder.name)
		}
		if !errors.Is(err, unix.ENOTEMPTY) {
			break
		}
	}
	return err
}

// moveBack empties fresh into origin. An entry whose name was taken meanwhile gets another.
func moveBack(fresh, origin entry) error {
	from, err := fresh.open()
	if err != nil {
		return err
	}
	defer unix.Close(from)
	to, err := origin.open()
	if errors.Is(err, unix.ENOENT) {
		return fresh.moveTo(origin)
	}
	if err != nil {
		return err
	}
	defer unix.Close(to)
	return eachEntry(from, func(e entry) error {
		err := e.moveTo(entry{dir: to, name: e.name})
		if errors.Is(err, unix.EEXIST) {
			const longestStem = 200
			err = e.moveTo(entry{dir: to, name: e.name[:min(len(e.name), longestStem)] + ".moved-" + rand.Text()[:6]})
		}
		return err
	})
}

// eachEntry passes over an entry that has vanished since the listing.
func eachEntry(dir int, visit func(entry) error) error {
	names, err := entry{dir: dir, name: "."}.list(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := visit(entry{dir: dir, name: name}); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}
