//go:build unix

package plan

import (
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

type disk struct{}

// lstat is not os.Lstat, whose garbage slows every command's start.
func (disk) lstat(path string) file {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	for err == unix.EINTR {
		err = unix.Lstat(path, &stat)
	}
	if err != nil {
		return file{}
	}
	f := file{exists: true, mode: nofollow.ModeOf(&stat), inode: stat.Ino, size: stat.Size, modTime: stat.Mtim.Nano()}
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
	in, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_NOCTTY, 0)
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
