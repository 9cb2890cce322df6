package dirmove

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// makeMovable replaces a folder that the overlay cannot rename with an equal one
// that it can. It works from the bottom up, and the slow copying comes before
// each folder's quick exchange, so the tree looks whole nearly all the time.
// It stops between entries once the rename is no longer wanted.
func makeMovable(folder entry, wanted func() bool) error {
	if !wanted() {
		return unix.ECANCELED
	}
	stat, err := folder.stat()
	if err != nil {
		return err
	}
	if err := folder.copyUp(&stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return err
	}
	// A folder that spans layers has one link. On btrfs, so has every folder.
	if stat, err = folder.stat(); err != nil || stat.Nlink != 1 {
		return err
	}
	if stuck, err := isStuck(folder); !stuck {
		return err
	}
	return rebuild(folder, &stat, wanted)
}

// makeSibling makes an empty folder in the upper layer.
func makeSibling(of entry) (entry, error) {
	sibling := entry{dir: of.dir, name: ".parcai-rename-" + rand.Text()[:12]}
	if err := unix.Mkdirat(sibling.dir, sibling.name, 0o700); err != nil {
		return sibling, err
	}
	// The umask is a command's while that is being started.
	return sibling, sibling.chmod(0o700)
}

func removeIfEmpty(folder entry) { _ = unix.Unlinkat(folder.dir, folder.name, unix.AT_REMOVEDIR) }

// isStuck tries a rename that cannot succeed, onto a folder that is not empty.
// The overlay's own refusal comes first.
func isStuck(folder entry) (bool, error) {
	full, err := makeSibling(folder)
	defer removeIfEmpty(full)
	if err != nil {
		return false, err
	}
	filler := entry{dir: full.dir, name: full.name + "/filler"}
	if err := unix.Mkdirat(filler.dir, filler.name, 0o700); err != nil {
		return false, err
	}
	defer removeIfEmpty(filler)
	err = unix.Renameat(folder.dir, folder.name, full.dir, full.name)
	if errors.Is(err, unix.EXDEV) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		return errors.Is(err, unix.EXDEV), nil
	}
	return false, err
}

func rebuild(folder entry, original *unix.Stat_t, wanted func() bool) error {
	// Whichever folder has the name in the end, the old or the new, gets these.
	defer func() {
		_ = folder.chmod(original.Mode)
		_ = unix.UtimesNanoAt(folder.dir, folder.name, []unix.Timespec{original.Atim, original.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	}()
	if err := folder.chmod(original.Mode | unix.S_IRWXU); err != nil {
		return err
	}
	old, err := folder.open()
	if err != nil {
		return err
	}
	defer unix.Close(old)
	if err := makeEntriesMovable(old, wanted); err != nil {
		return err
	}
	sibling, err := makeSibling(folder)
	defer removeIfEmpty(sibling)
	if err != nil {
		return err
	}
	fresh, err := sibling.open()
	if err != nil {
		return err
	}
	defer unix.Close(fresh)
	if err := copyAttributes(old, fresh); err != nil {
		return err
	}
	// A running process may add entries while the others are being moved.
	for range 4 {
		if err = eachEntry(old, func(e entry) error { return e.moveTo(entry{dir: fresh, name: e.name}) }); err == nil {
			err = unix.Renameat(sibling.dir, sibling.name, folder.dir, folder.name)
		}
		if !errors.Is(err, unix.ENOTEMPTY) {
			break
		}
	}
	if err != nil {
		moveBack(fresh, old)
	}
	return err
}

// makeEntriesMovable copies several files at once: the overlay syncs each copy,
// and those syncs can share one write of the filesystem's journal.
func makeEntriesMovable(dir int, wanted func() bool) error {
	files, failed := errgroup.WithContext(context.Background())
	files.SetLimit(8)
	err := eachEntry(dir, func(e entry) error {
		stat, err := e.stat()
		if err = cmp.Or(failed.Err(), err); err != nil {
			return err
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			return makeMovable(e, wanted)
		}
		files.Go(func() error {
			if err := makeMovable(e, wanted); !errors.Is(err, unix.ENOENT) {
				return err
			}
			return nil
		})
		return nil
	})
	return cmp.Or(files.Wait(), err)
}

// moveBack tries every entry. One whose name was taken meanwhile gets another,
// and one that cannot move at all stays where it is.
func moveBack(from, to int) {
	_ = eachEntry(from, func(e entry) error {
		if err := e.moveTo(entry{dir: to, name: e.name}); errors.Is(err, unix.EEXIST) {
			const longestStem = 200
			_ = e.moveTo(entry{dir: to, name: e.name[:min(len(e.name), longestStem)] + ".moved-" + rand.Text()[:6]})
		}
		return nil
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
