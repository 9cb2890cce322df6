//go:build unix

package plan

import (
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

type disk struct{}

func (disk) lstat(path string) file {
	var stat syscall.Stat_t
	err := syscall.Lstat(path, &stat)
	for err == syscall.EINTR {
		err = syscall.Lstat(path, &stat)
	}
	if err != nil {
		return file{}
	}
	f := file{exists: true, mode: fs.FileMode(stat.Mode) & fs.ModePerm, inode: stat.Ino}
	switch stat.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
	case syscall.S_IFDIR:
		f.mode |= fs.ModeDir
	case syscall.S_IFLNK:
		f.mode |= fs.ModeSymlink
		f.link, _ = os.Readlink(path)
	default:
		f.mode |= fs.ModeIrregular
	}
	return f
}

func (disk) list(folder string) []fs.DirEntry {
	entries, _ := os.ReadDir(folder)
	return entries
}

func (disk) read(path string) []byte {
	in, size := openRegular(path)
	defer in.Close()
	if in == nil || size > maxCopySize {
		return nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(in, data); err != nil {
		return nil
	}
	return data
}

// openRegular returns nil for a link, a pipe or anything else but a regular file.
func openRegular(path string) (_ *os.File, size int64) {
	in, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0
	}
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		return in, info.Size()
	}
	in.Close()
	return nil, 0
}

func (disk) version(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10) + " " + info.Mode().String()
}
