package dirmove

import (
	"bytes"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/notify"
	"github.com/parcai/parcai/executor/internal/wire"
)

// rename is a caller's request, with paths that lead through its /proc folder.
type rename struct {
	from, to string
	flags    uint32
}

// readRename reports false for a call that needs no help, which is nearly every one.
func readRename(n notify.Call, buffer []byte) (r rename, ok bool) {
	fromDir, from, toDir, to := int32(n.Args[0]), n.Args[1], int32(n.Args[2]), n.Args[3]
	switch n.Number {
	case unix.SYS_RENAMEAT2:
		r.flags = uint32(n.Args[4])
	case unix.SYS_RENAMEAT:
	default:
		fromDir, from, toDir, to = unix.AT_FDCWD, n.Args[0], unix.AT_FDCWD, n.Args[1]
	}
	pid := n.PID
	r.from = callerPath(pid, fromDir, readString(pid, uintptr(from), buffer))
	folder := isFolder(r.from)
	if !folder && !r.exchange() {
		return r, false
	}
	r.to = callerPath(pid, toDir, readString(pid, uintptr(to), buffer))
	return r, r.from != "" && r.to != "" && (folder || isFolder(r.to))
}

func (r rename) exchange() bool { return r.flags&unix.RENAME_EXCHANGE != 0 }

func isFolder(name string) bool {
	var stat unix.Stat_t
	return unix.Lstat(name, &stat) == nil && isFolderStat(&stat)
}

// readString returns "" if the caller's memory cannot be read.
func readString(pid int, address uintptr, buffer []byte) string {
	// A page at a time, because the next one may not be mapped.
	page := os.Getpagesize()
	for have := 0; have < len(buffer); {
		at := address + uintptr(have)
		part := buffer[have:min(len(buffer), have+page-int(at%uintptr(page)))]
		local := []unix.Iovec{{Base: &part[0], Len: uint64(len(part))}}
		if n, err := unix.ProcessVMReadv(pid, local, []unix.RemoteIovec{{Base: at, Len: len(part)}}, 0); err != nil || n != len(part) {
			return ""
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return string(buffer[:have+end])
		}
		have += len(part)
	}
	return ""
}

// callerPath returns "" for a name that no rename accepts.
func callerPath(pid int, dir int32, name string) string {
	name = strings.TrimRight(name, "/")
	if base := path.Base(name); base == "." || base == ".." {
		return ""
	}
	process := "/proc/" + strconv.Itoa(pid)
	if rest, ok := strings.CutPrefix(name, "/proc/self/"); ok {
		return process + "/" + rest
	}
	switch {
	case path.IsAbs(name):
		return process + "/root" + name
	case dir == unix.AT_FDCWD:
		return process + "/cwd/" + name
	}
	return process + "/fd/" + strconv.Itoa(int(dir)) + "/" + name
}

// assist makes the folders concerned movable, as far as it can, and answers the call.
// What it cannot do is left for the kernel to refuse, so it rarely has an error of its own.
func (l *Listener) assist(r rename, call notify.Call) {
	from, fromErr := locate(r.from)
	to, toErr := locate(r.to)
	defer wire.CloseAll([]int{from.dir, to.dir})
	fromPath, toPath := from.path(), to.path()
	o := innermost(l.overlays, fromPath)
	// An overlap is an error or no change, before the overlay is asked.
	if fromErr != nil || toErr != nil || o == nil || !onOneOverlay(from.dir, to.dir) || overlap(fromPath, toPath) {
		call.Answer(0)
		return
	}
	release := l.claims.take(fromPath, toPath)
	rebuilt, errno := r.prepare(o, from, to, call.Waiting)
	if !rebuilt || o.lock() != nil {
		release()
		call.Answer(errno)
		return
	}
	// A scan that the rename overtook would see the folder go, and not see it arrive.
	defer o.unlock()
	before, _ := from.stat()
	release()
	if call.Answer(0) {
		awaitDeparture(from, before.Ino)
	}
}

func (r rename) prepare(o *overlay, from, to entry, wanted func() bool) (rebuilt bool, errno syscall.Errno) {
	_, err := to.stat()
	switch exists := err == nil; {
	case r.exchange() && !exists, !r.exchange() && exists && (r.flags&unix.RENAME_NOREPLACE != 0 || !isFolder(r.to)):
		return false, 0
	case r.exchange():
		rebuilt, _ = o.makeMovable(to, wanted)
	case exists && to.hasEntries():
		// The overlay would say EXDEV, and a rebuild would be for nothing.
		return false, unix.ENOTEMPTY
	}
	done, err := o.makeMovable(from, wanted)
	// Told EXDEV, mv would copy a part of the folder.
	if errors.As(err, &errno) && (errno == unix.ENOSPC || errno == unix.EDQUOT) {
		return false, errno
	}
	return rebuilt || done, 0
}

// awaitDeparture polls, since the kernel does not say when it has carried a call out.
// It gives up on a rename that the kernel has refused.
func awaitDeparture(folder entry, inode uint64) {
	const longestPause = 256 * time.Millisecond
	for pause := 50 * time.Microsecond; pause < longestPause; pause *= 2 {
		time.Sleep(pause)
		if stat, err := folder.stat(); err != nil || stat.Ino != inode {
			return
		}
	}
}

func onOneOverlay(a, b int) bool {
	var fs unix.Statfs_t
	var first, second unix.Statx_t
	return unix.Fstatfs(a, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC && fs.Flags&unix.ST_RDONLY == 0 &&
		unix.Statx(a, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &first) == nil &&
		unix.Statx(b, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &second) == nil &&
		first.Mnt_id == second.Mnt_id
}
