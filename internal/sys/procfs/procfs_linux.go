// Package procfs reads what /proc says of processes. One that has ended, or that
// forbids inspection, has nothing to tell.
package procfs

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Path names one of a process's files.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// ProcessOf returns the process that a thread belongs to, or 0.
func ProcessOf(tid int) (pid int) {
	status, _ := os.ReadFile(Path(tid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}

// Numbers lists the processes in /proc, or the descriptors in a process's fd folder.
func Numbers(folder string) (numbers []int) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Descriptors yields the link to each file that a process has open, and whether it is open for writing.
func Descriptors(pid int) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, fd := range Numbers(Path(pid, "fd")) {
			link := Path(pid, "fd/"+strconv.Itoa(fd))
			// The link's own mode tells how the file was opened.
			if info, err := os.Lstat(link); err == nil && !yield(link, info.Mode()&0o200 != 0) {
				return
			}
		}
	}
}

// Mapping is a file in a process's memory.
type Mapping struct {
	Name string
	// Writing says that what the process writes there reaches the file. Only then are Device and Inode set.
	Writing       bool
	Device, Inode uint64
}

// Mappings lists the files that a process has mapped.
func Mappings(pid int) (files []Mapping) {
	table, _ := os.ReadFile(Path(pid, "maps"))
	// Each line is "START-END MODE OFFSET MAJOR:MINOR INODE NAME".
	for line := range strings.SplitSeq(string(table), "\n") {
		slash := strings.IndexByte(line, '/')
		if slash < 0 {
			continue
		}
		fields := strings.Fields(line[:slash])
		m := Mapping{Name: line[slash:], Writing: fields[1][1] == 'w' && fields[1][3] == 's'}
		if m.Writing {
			var major, minor uint32
			_, _ = fmt.Sscanf(fields[3]+" "+fields[4], "%x:%x %d", &major, &minor, &m.Inode)
			m.Device = unix.Mkdev(major, minor)
		}
		if strings.Contains(m.Name, `\012`) {
			// That is a newline, or those four characters. Only the link can tell.
			var start, end uint64
			_, _ = fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			m.Name, _ = os.Readlink(Path(pid, fmt.Sprintf("map_files/%x-%x", start, end)))
		}
		files = append(files, m)
	}
	return files
}
