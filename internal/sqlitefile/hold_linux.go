package sqlitefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The bytes of a database that SQLite locks.
var (
	reservedLock  = unix.Flock_t{Start: 1<<30 + 1, Len: 1}
	sharedLock    = unix.Flock_t{Start: 1<<30 + 2, Len: 510}
	exclusiveLock = unix.Flock_t{Start: 1 << 30, Len: 512}
)

// Hold keeps a database's WAL and index in place, so that a sandbox can have them mounted.
// It is one more idle connection: the last one to close deletes those files.
type Hold struct {
	folder   *nofollow.Dir
	name     string
	database *os.File
	// encrypted outlasts a checkpoint that empties the WAL.
	encrypted bool
	// wal has a lock by which the holds on one database know of each other.
	wal *os.File
	// changes tells of writes to a database that is not in WAL mode yet.
	changes  *os.File
	watching sync.WaitGroup
}

// Open makes the WAL and the index of a database, at a path without links, if they are missing.
func Open(path string) (*Hold, error) {
	folder, err := nofollow.OpenReal(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	h := &Hold{folder: folder, name: filepath.Base(path)}
	if err := h.open(); err != nil {
		h.release()
		return nil, problem.New("cannot share the database %s: %w", path, err)
	}
	return h, nil
}

func (h *Hold) open() (err error) {
	if h.database, err = h.folder.OpenToWrite(h.name); err != nil {
		return err
	}
	h.encrypted = h.isEncrypted()
	// Outside WAL mode the lock would stop every writer, and nobody deletes those files.
	switch {
	case UsesWAL(h.database), h.encrypted:
		err = h.awaitLock()
	case h.wasCutShort():
		err = problem.New("a program left it half-way through a transaction").Hint("open it once on the host, which rolls that back")
	default:
		err = h.lockOnceInWAL()
	}
	if err != nil {
		return err
	}
	info, err := h.database.Stat()
	if err != nil {
		return err
	}
	for _, side := range []string{WAL, Index} {
		if err := h.folder.Create(h.name+side, uint32(info.Mode().Perm())); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if h.wal, err = h.folder.OpenToWrite(h.name + WAL); err != nil {
		return err
	}
	return unix.Flock(int(h.wal.Fd()), unix.LOCK_SH|unix.LOCK_NB)
}

// isEncrypted reports a database in WAL mode of which only the WAL's header can be read.
func (h *Hold) isEncrypted() bool {
	return !isPlain(h.database) && IsAt(h.folder, h.name)
}

// lockOnceInWAL sees to a database that either side puts into WAL mode later, as a first migration does.
func (h *Hold) lockOnceInWAL() error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("inotify", err)
	}
	h.changes = os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, fmt.Sprintf("/proc/self/fd/%d", h.database.Fd()), unix.IN_MODIFY); err != nil {
		return os.NewSyscallError("inotify", err)
	}
	h.watching.Go(func() {
		for events := make([]byte, 4096); ; {
			var retry time.Time
			if UsesWAL(h.database) {
				// The change of mode counts only once its transaction is over.
				if h.lock(sharedLock, unix.F_RDLCK) == nil && UsesWAL(h.database) {
					return
				}
				_ = h.lock(sharedLock, unix.F_UNLCK)
				retry = time.Now().Add(time.Millisecond)
			}
			_ = h.changes.SetReadDeadline(retry)
			if _, err := h.changes.Read(events); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
		}
	})
	return nil
}

func (h *Hold) stopWatching() {
	h.changes.Close()
	h.watching.Wait()
}

func (h *Hold) release() {
	h.stopWatching()
	h.wal.Close()
	h.database.Close()
	h.folder.Close()
}

func (h *Hold) lock(bytes unix.Flock_t, kind int16) error {
	bytes.Type = kind
	return unix.FcntlFlock(h.database.Fd(), unix.F_OFD_SETLK, &bytes)
}

// awaitLock outlasts a connection that is closing.
func (h *Hold) awaitLock() error {
	const tries, pause = 200, 10 * time.Millisecond
	for range tries {
		if err := h.lock(sharedLock, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
			return err
		}
		time.Sleep(pause)
	}
	return problem.New("another process has locked it for itself").Hint("stop that, or run the command without this grant")
}

func (h *Hold) wasCutShort() bool {
	journal, _, err := h.folder.OpenFile(h.name + Journal)
	if err != nil {
		return false
	}
	defer journal.Close()
	writer := reservedLock
	writer.Type = unix.F_WRLCK
	if !IsLiveJournal(journal) || unix.FcntlFlock(h.database.Fd(), unix.F_OFD_GETLK, &writer) != nil || writer.Type != unix.F_UNLCK {
		return false
	}
	// The writer may have committed in between.
	now, _ := h.folder.Stat(h.name + Journal)
	return now.Exists() && IsLiveJournal(journal)
}

// Close does what the last connection would have, if there is no other: it moves the WAL's
// commits to the database and deletes the side files. Where it fails, the next one does that.
func (h *Hold) Close() error {
	defer h.release()
	h.stopWatching()
	if unix.Flock(int(h.wal.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil // Another sandbox has them mounted.
	}
	// Some ciphers take a frame's checksum before they encrypt it, so its commit would be taken for torn.
	if h.encrypted || h.isEncrypted() {
		return nil
	}
	wal, found, err := h.folder.OpenFile(h.name + WAL)
	if err == nil {
		defer wal.Close()
	}
	if found.Size > 0 || UsesWAL(h.database) {
		if h.lock(exclusiveLock, unix.F_WRLCK) != nil {
			return nil
		}
		// The last connection may have gone before the lock was had.
		if now, _ := h.folder.Stat(h.name + WAL); now.Inode != found.Inode {
			return nil
		}
		if found.Exists() {
			if err := checkpoint(h.database, wal); err != nil {
				return err
			}
		}
	}
	for _, side := range []string{Index, WAL} {
		if err := h.folder.Unlink(h.name + side); err != nil && !nofollow.IsGone(err) {
			return err
		}
	}
	return nil
}

// checkpoint writes a WAL's commits to the database, which must be locked. It can be repeated.
func checkpoint(database *os.File, wal io.ReaderAt) error {
	added, err := readCommits(wal)
	if err != nil || added.size == 0 {
		return err
	}
	page := make([]byte, added.pageSize)
	for offset, inWAL := range added.pages {
		if offset >= added.size {
			continue
		}
		if _, err := wal.ReadAt(page, inWAL); err != nil {
			return err
		}
		if _, err := database.WriteAt(page, offset); err != nil {
			return err
		}
	}
	return errors.Join(database.Truncate(added.size), database.Sync())
}
