// Package inuse tells whether a process has a file open for writing, and which.
package inuse

import (
	"fmt"
	"os"
	"syscall"

	"github.com/parcai/parcai/internal/nofollow"
)

// identity is a file, whatever its name.
type identity struct{ device, inode uint64 }

// Writers looks at the processes at most once, so use one for a single pass. The zero value is ready.
type Writers struct{ processes map[identity]string }

// Of names a process that has the file open for writing, or mapped so, or returns "".
func (w *Writers) Of(dir *nofollow.Dir, name string) string {
	if found, _ := dir.Stat(name); found.Type != nofollow.File {
		return ""
	}
	file, _, err := dir.OpenFile(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	written, certain := probe(file)
	if certain && !written {
		return ""
	}
	if w.processes == nil {
		w.processes = listWriters()
	}
	process := w.processes[identify(file)]
	if process == "" && written {
		return "another process" // Another user's, or one in a container.
	}
	return process
}

func identify(file *os.File) identity {
	info, err := file.Stat()
	if err != nil {
		return identity{}
	}
	return identityOf(info)
}

func identityOf(info os.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert,nolintlint // Dev is narrower on macOS.
}

func describe(program, pid string) string { return fmt.Sprintf("%s (pid %s)", program, pid) }
