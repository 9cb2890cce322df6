package dirmove

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A workshop is a folder beside the one to be renamed, with these two entries.
const (
	workshopPrefix = ".parcai-unfinished-move-"
	// freshName is the folder that is being filled, to replace another.
	freshName = "fresh"
	// originName is a link whose text is that other's path in the overlay.
	originName = "origin"
)

// journal is a file beside an overlay's layers. It is locked while a folder is in
// pieces, and the daemon takes that lock before it looks at the overlay. If it
// is not empty when the lock is free, a rebuild was cut short.
//
// Each record ends in a NUL. The first is the workshop's path in the overlay. Each
// further one is the mode and path of a folder that was made writable.
type journal struct {
	// mu is needed because a file's lock does not keep out its own process.
	mu   sync.Mutex
	file *os.File
}

func (j *journal) lock() error {
	j.mu.Lock()
	err := unix.Flock(int(j.file.Fd()), unix.LOCK_EX)
	if err != nil {
		j.mu.Unlock()
	}
	return err
}

func (j *journal) unlock() {
	_ = unix.Flock(int(j.file.Fd()), unix.LOCK_UN)
	j.mu.Unlock()
}

func (j *journal) note(record string) error {
	_, err := j.file.WriteString(record + "\x00")
	return err
}

// records leaves out a last one that was not written in full.
func (j *journal) records() ([]string, error) {
	text, err := io.ReadAll(io.NewSectionReader(j.file, 0, math.MaxInt64))
	records := strings.Split(string(text), "\x00")
	return records[:len(records)-1], err
}

// within runs work with a workshop beside a folder, and then leaves every folder
// whole. The journal must be locked.
func (j *journal) within(root int, beside place, work func(*workshop) error) (err error) {
	// Another sandbox's supervisor may have been killed.
	if err := j.finish(root); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.finish(root)) }()
	w := &workshop{journal: j, entry: entry{dir: beside.dir, name: workshopPrefix + rand.Text()}}
	if err := j.note(path.Join(path.Dir(beside.inOverlay), w.name)); err != nil {
		return err
	}
	if err := w.mkdir(); err != nil {
		return err
	}
	if w.inside, err = w.open(); err != nil {
		return err
	}
	defer unix.Close(w.inside)
	if err := w.fresh().mkdir(); err != nil {
		return err
	}
	return work(w)
}

// Recover makes whole again the folder that a killed supervisor left in pieces, if
// any. root is the overlay's root folder. No supervisor may hold the journal's lock.
func Recover(root int, file *os.File) error { return (&journal{file: file}).finish(root) }

// finish undoes what the records tell of. It can be cut short, and run again.
func (j *journal) finish(root int) error {
	records, err := j.records()
	if err != nil {
		return err
	}
	if len(records) > 0 {
		if err := clearWorkshop(root, records[0]); err != nil {
			return err
		}
		for _, record := range slices.Backward(records[1:]) {
			restoreMode(root, record)
		}
	}
	return j.file.Truncate(0)
}

func restoreMode(root int, record string) {
	digits, name, _ := strings.Cut(record, " ")
	mode, err := strconv.ParseUint(digits, 8, 32)
	if err != nil {
		return
	}
	if folder, err := locateBelow(root, name); err == nil {
		_ = folder.chmod(uint32(mode))
		unix.Close(folder.dir)
	}
}

func clearWorkshop(root int, name string) error {
	at, err := locateBelow(root, name)
	if err != nil {
		return unlessGone(err)
	}
	defer unix.Close(at.dir)
	w := &workshop{entry: at}
	if w.inside, err = at.open(); errors.Is(err, unix.EACCES) {
		// It never got its mode, so it is empty.
		return at.rmdir()
	} else if err != nil {
		return unlessGone(err)
	}
	defer unix.Close(w.inside)
	text := make([]byte, unix.PathMax)
	if n, err := unix.Readlinkat(w.inside, originName, text); err == nil {
		if err := unlessGone(putBack(w.fresh(), root, string(text[:n]))); err != nil {
			return fmt.Errorf("cannot put back the files of %q after an interrupted rename: %w", text[:n], err)
		}
	}
	_ = unix.Unlinkat(w.inside, originName, 0)
	_, _ = w.fresh().rmdir(), at.rmdir()
	return nil
}

func putBack(fresh entry, root int, name string) error {
	origin, err := locateBelow(root, name)
	if err != nil {
		return err
	}
	defer unix.Close(origin.dir)
	return moveBack(fresh, origin)
}

// unlessGone passes over what a command has removed or replaced since.
func unlessGone(err error) error {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil
	}
	return err
}
