// Package inuse tells whether a process has a file open for writing, and which.
package inuse

import (
	"errors"
	"fmt"
	"os"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// identity is a file, whatever its name.
type identity struct{ device, inode uint64 }

// Writers looks at the processes at most once, so use one for a single pass. The zero value is ready.
type Writers struct{ processes map[identity]string }

// Exclude makes any process that opens a file for writing wait until release is called. It
// fails if the kernel knows of a writer already. Where it cannot tell, it does nothing.
func Exclude(dir *nofollow.Dir, name string) (release func(), ok bool) {
	file := open(dir, name)
	if file == nil {
		return func() {}, true
	}
	written, _ := lease(file)
	return func() { unlease(file) }, !written
}

// ErrOpen says that another process has a file open.
var ErrOpen = errors.New("the file is open")

// Alone opens a file for writing, and makes any process that opens it wait until release is called.
// It fails with ErrOpen if one has it open, and otherwise where the kernel cannot keep them out.
func Alone(dir *nofollow.Dir, name string) (file *os.File, release func(), err error) {
	if file, err = dir.OpenToWrite(name); err != nil {
		return nil, nil, err
	}
	if err := leaseAlone(file); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, func() { unlease(file) }, nil
}

// Certainly reports that the kernel knows of a writer. It looks at no process, and may miss one.
func Certainly(dir *nofollow.Dir, name string) bool {
	release, ok := Exclude(dir, name)
	release()
	return !ok
}

// open returns nil for anything but a file that can be read.
func open(dir *nofollow.Dir, name string) *os.File {
	if found, _ := dir.Stat(name); found.Type != nofollow.File {
		return nil
	}
	file, _, _ := dir.OpenFile(name)
	return file
}

// Of names a process that has the file open for writing, or mapped so, or returns "".
func (w *Writers) Of(dir *nofollow.Dir, name string) string {
	file := open(dir, name)
	if file == nil {
		return ""
	}
	defer unlease(file)
	written, certain := lease(file)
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

func describe(program, pid string) string { return fmt.Sprintf("%s (pid %s)", program, pid) }
