package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const (
	mask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MODIFY | unix.IN_ATTRIB |
		unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	// firstEntries is how much of the tree Start lists itself, so that a small tree is covered from the first moment.
	firstEntries = 2000
	// listingDelay leaves the processors to the launch of the first command.
	listingDelay = 100 * time.Millisecond
)

// Watcher watches one tree. It uses inotify directly because Take must see every
// change made before the call, which a library's channel cannot promise.
type Watcher struct {
	root    string
	skip    func(folder string) bool
	changed func()
	stopped sync.WaitGroup
	// closed is closed by Close.
	closed  chan struct{}
	closing sync.Once

	mu      sync.Mutex
	inotify *os.File // nil when blind
	fd      int
	top     *folder
	folders map[int]*folder
	unread  []*folder // watched, but not yet listed
	report  Report
	writes  writes
	buffer  []byte
}

type folder struct {
	path     string
	watch    int
	children map[string]*folder
}

// Start watches root, but for the folders that skip names. It calls changed,
// which must not block, when there is something to Take and when it goes blind. A
// large tree is covered in the background; reports are incomplete until then.
func Start(root string, skip func(folder string) bool, changed func()) *Watcher {
	w := &Watcher{root: root, skip: skip, changed: changed, closed: make(chan struct{}), folders: map[int]*folder{}, writes: writes{}, buffer: make([]byte, 64<<10)}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return w
	}
	inotify := os.NewFile(uintptr(fd), "inotify")
	w.inotify, w.fd = inotify, fd
	w.locked(func() {
		w.add(nil, ".")
		w.list(firstEntries)
		w.report.Incomplete = len(w.unread) > 0
	})
	backlog := w.report.Incomplete
	w.stopped.Go(func() { w.run(inotify, backlog) })
	return w
}

// Blind returns a Watcher whose every report is incomplete.
func Blind() *Watcher { return &Watcher{closed: make(chan struct{})} }

// IsBlind reports whether the watcher sees nothing, so that its user has to poll.
func (w *Watcher) IsBlind() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.inotify == nil
}

// Take returns what happened between the last call and now.
func (w *Watcher) Take() Report {
	report := Report{Incomplete: true}
	w.locked(func() {
		w.drain()
		report = w.report
		report.Incomplete = report.Incomplete || w.inotify == nil
		w.report = Report{Incomplete: len(w.unread) > 0}
	})
	return report
}

// Peek is Take for some paths, and leaves the report for it.
func (w *Watcher) Peek(paths []string) Report {
	report := Report{Incomplete: true}
	w.locked(func() {
		w.drain()
		report.Incomplete = w.report.Incomplete || w.inotify == nil
		for _, path := range paths {
			report.Merge(w.report, path)
			if _, written := w.writes[path]; written {
				report.AddDetail(path, Writing)
			}
		}
	})
	return report
}

// Add watches a folder that skip has passed over, but none below it. The folder above must be watched.
func (w *Watcher) Add(name string) {
	w.locked(func() {
		parent := w.top
		for part := range strings.SplitSeq(path.Dir(name), "/") {
			if parent != nil && part != "." {
				parent = parent.children[part]
			}
		}
		if parent != nil && parent.children[path.Base(name)] == nil {
			w.watch(parent, path.Base(name))
		}
	})
}

// HearsOverlays reports whether a write through an overlay is heard of in its upper folder, as it is since Linux 6.5.
var HearsOverlays = sync.OnceValue(func() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major > 6 || major == 6 && minor >= 5
})

// Close stops watching.
func (w *Watcher) Close() {
	w.closing.Do(func() { close(w.closed) })
	w.locked(w.giveUp)
	w.stopped.Wait()
}

// locked does work under the lock. A panic may have lost events, so it blinds the watcher.
func (w *Watcher) locked(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var bug error
	defer func() {
		if bug != nil {
			w.giveUp()
		}
	}()
	defer parallel.Contain(&bug)
	work()
}

// giveUp frees the watches, which the user's editors need too.
func (w *Watcher) giveUp() {
	if inotify := w.inotify; inotify != nil {
		watches.Add(-int64(len(w.folders)))
		w.inotify, w.folders, w.unread = nil, nil, nil
		// Closing waits for run, which may be waiting for the lock that is held here.
		w.stopped.Go(func() { inotify.Close() })
	}
}

func (w *Watcher) run(inotify *os.File, backlog bool) {
	const entriesPerTurn = 200
	defer parallel.Contain(nil)
	// However this ends, the watcher is blind, and its user has to begin polling.
	defer func() {
		w.locked(w.giveUp)
		select {
		case <-w.closed:
		default:
			w.changed()
		}
	}()
	if backlog {
		select {
		case <-w.closed:
		case <-time.After(listingDelay):
		}
	}
	for more := backlog; more; {
		more = false
		w.locked(func() {
			w.list(entriesPerTurn)
			more = len(w.unread) > 0
		})
	}
	if raw, err := inotify.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			news := false
			w.locked(func() {
				w.drain()
				news = !w.report.Empty() || len(w.report.Details) > 0
			})
			if news {
				w.changed()
			}
			return false
		})
	}
}

// watches counts those of every Watcher in the process.
var watches atomic.Int64

// maxWatches leaves half of the user's watches to other programs.
var maxWatches = sync.OnceValue(func() int64 {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
	return max(limit/2, 4096)
})

// add watches a folder, and leaves it to be listed.
func (w *Watcher) add(parent *folder, name string) {
	if parent != nil && w.skip(relpath.Join(parent.path, name)) {
		return
	}
	if added := w.watch(parent, name); added != nil {
		w.unread = append(w.unread, added)
	}
}

func (w *Watcher) watch(parent *folder, name string) *folder {
	added := &folder{path: name, children: map[string]*folder{}}
	if parent != nil {
		added.path = relpath.Join(parent.path, name)
	}
	if w.inotify == nil {
		return nil
	}
	var err error
	added.watch, err = unix.InotifyAddWatch(w.fd, path.Join(w.root, added.path), mask)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, fs.ErrPermission):
		// The parent reports it when that changes.
	case err != nil || w.folders[added.watch] == nil && watches.Load() >= maxWatches():
		w.giveUp()
	default:
		w.uncount(added.watch) // A folder that is covered again keeps its watch.
		watches.Add(1)
		w.folders[added.watch] = added
		if parent != nil {
			parent.children[name] = added
		} else {
			w.top = added
		}
		return added
	}
	return nil
}

// list adds the children of unread folders until it has seen that many entries.
func (w *Watcher) list(entries int) {
	for entries > 0 && len(w.unread) > 0 {
		next := w.unread[len(w.unread)-1]
		w.unread = w.unread[:len(w.unread)-1]
		entries -= w.listOne(next) + 1
	}
}

func (w *Watcher) listOne(parent *folder) int {
	opened, err := os.OpenFile(path.Join(w.root, parent.path), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return 0
	}
	defer opened.Close()
	children, _ := opened.ReadDir(-1)
	for _, child := range children {
		if child.IsDir() {
			w.add(parent, child.Name())
		}
	}
	return len(children)
}

func (w *Watcher) uncount(watch int) {
	if w.folders[watch] != nil {
		delete(w.folders, watch)
		watches.Add(-1)
	}
}

func (w *Watcher) forget(gone *folder) {
	for _, child := range gone.children {
		w.forget(child)
	}
	if w.folders[gone.watch] == gone {
		w.uncount(gone.watch)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(gone.watch))
	}
}

func (w *Watcher) drain() {
	for w.inotify != nil {
		length, err := unix.Read(w.fd, w.buffer)
		if err != nil || length <= 0 {
			return
		}
		for events := w.buffer[:length]; len(events) > 0 && w.inotify != nil; {
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
			w.handle(int(int32(binary.NativeEndian.Uint32(events))), binary.NativeEndian.Uint32(events[4:]), name)
			events = events[end:]
		}
	}
}

func (w *Watcher) handle(watch int, bits uint32, name string) {
	if bits&unix.IN_Q_OVERFLOW != 0 {
		// Folders may have come unseen, so cover the tree again.
		w.report.Incomplete = true
		w.cover(nil, ".")
		return
	}
	parent := w.folders[watch]
	if bits&unix.IN_IGNORED != 0 {
		w.uncount(watch)
	}
	if parent == nil || name == "" {
		return
	}
	path, event := relpath.Join(parent.path, name), eventOf(bits)
	w.report.Add(path, event)
	w.report.AddDetail(path, detailOf(bits)|w.writes.note(path, bits))
	if bits&unix.IN_ISDIR == 0 {
		return
	}
	known := parent.children[name]
	if known != nil && event&(Came|Gone) != 0 {
		w.forget(known)
		delete(parent.children, name)
	}
	if event == Came || event == Attributes && known == nil {
		w.cover(parent, name)
	}
}

// cover watches a folder and all below it now, and leaves other unread folders for later.
func (w *Watcher) cover(parent *folder, name string) {
	backlog := len(w.unread)
	for w.add(parent, name); len(w.unread) > backlog; {
		w.list(1)
	}
}

func eventOf(bits uint32) Event {
	switch {
	case bits&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		return Came
	case bits&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		return Gone
	case bits&unix.IN_MODIFY != 0:
		return Written
	case bits&unix.IN_ATTRIB != 0:
		return Attributes
	}
	return 0
}

func detailOf(bits uint32) (detail Detail) {
	if bits&unix.IN_CLOSE_WRITE != 0 {
		detail |= Closed
	}
	if bits&unix.IN_MOVED_TO != 0 {
		detail |= Renamed
	}
	if bits&unix.IN_ISDIR != 0 {
		detail |= Folder
	}
	return detail
}
