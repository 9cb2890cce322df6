package dirmove

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// overlay is one that the sandbox shows at target.
type overlay struct {
	journal
	target string
}

func adopt(shown protocol.ShownOverlay) *overlay {
	unix.CloseOnExec(shown.Journal)
	return &overlay{journal: journal{file: os.NewFile(uintptr(shown.Journal), "journal")}, target: shown.Target}
}

// innermost returns the overlay that shows a path, or nil.
func innermost(overlays []*overlay, name string) (found *overlay) {
	for _, o := range overlays {
		if relpath.Holds(o.target, name) && (found == nil || len(o.target) > len(found.target)) {
			found = o
		}
	}
	return found
}

// place finds an entry from the root, as a recovery would have to. A caller with
// mounts of its own may have it elsewhere.
func (o *overlay) place(root int, e entry) (place, error) {
	name, err := filepath.Rel(o.target, e.path())
	if err != nil {
		return place{}, err
	}
	found, err := locateBelow(root, name)
	if err != nil {
		return place{}, err
	}
	defer unix.Close(found.dir)
	var ours, theirs unix.Stat_t
	if unix.Fstat(found.dir, &ours) != nil || unix.Fstat(e.dir, &theirs) != nil || ours.Dev != theirs.Dev || ours.Ino != theirs.Ino {
		return place{}, unix.EXDEV
	}
	return place{e, name}, nil
}

// makeMovable rebuilds a folder if the overlay cannot rename it, and reports whether it did.
func (o *overlay) makeMovable(e entry, wanted func() bool) (bool, error) {
	stuck, err := mayBeStuck(e)
	if !stuck {
		return false, err
	}
	root, err := unix.Open(o.target, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(root)
	inWorkshop := func(work func(*workshop, place) error) error {
		if err := o.lock(); err != nil {
			return err
		}
		defer o.unlock()
		folder, err := o.place(root, e)
		if err != nil {
			return err
		}
		return o.within(root, folder, func(w *workshop) error { return work(w, folder) })
	}
	err = inWorkshop(func(w *workshop, _ place) (err error) {
		stuck, err = w.isStuck(e)
		return err
	})
	if err != nil || !stuck {
		return false, err
	}
	if err := copyUpAll(e, wanted); err != nil {
		return false, err
	}
	err = inWorkshop(func(w *workshop, folder place) error {
		// A loss of power must not leave pieces that no record tells of.
		if err := o.file.Sync(); err != nil {
			return err
		}
		return w.rebuild(folder, wanted)
	})
	return err == nil, err
}
