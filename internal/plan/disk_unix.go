//go:build unix

package plan

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

type disk struct{}

func (disk) lstat(path string) file {
	info, err := os.Lstat(path)
	if err != nil {
		return file{}
	}
	f := file{exists: true, mode: info.Mode(), inode: info.Sys().(*syscall.Stat_t).Ino, size: info.Size(), modTime: info.ModTime().UnixNano()}
	if f.mode.Type() == fs.ModeSymlink {
		f.link, _ = os.Readlink(path)
	}
	return f
}

func (disk) list(folder string) []fs.DirEntry {
	entries, _ := os.ReadDir(folder)
	return entries
}

func (disk) read(path string) []byte {
	in, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopySize {
		return nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(in, data); err != nil {
		return nil
	}
	return data
}
