package procfs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenAndMappedFilesSayWhetherTheyAreWritten(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	for _, c := range []struct {
		name              string
		flags, sharing    int
		openFor, mappedTo bool
	}{
		{"shared file", os.O_RDWR, unix.MAP_SHARED, true, true},
		{"private", os.O_RDONLY, unix.MAP_PRIVATE, false, false},
		{"two\nlines", os.O_RDWR, unix.MAP_PRIVATE, true, false},
		{`two\012words`, os.O_RDWR, unix.MAP_SHARED, true, true},
	} {
		path := filepath.Join(folder, c.name)
		check(os.WriteFile(path, []byte("x"), 0o600))
		file, err := os.OpenFile(path, c.flags, 0)
		check(err)
		memory, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, c.sharing)
		check(err)
		var open []bool
		for link, writing := range Descriptors(os.Getpid()) {
			if name, _ := os.Readlink(link); name == path {
				open = append(open, writing)
			}
		}
		if !slices.Equal(open, []bool{c.openFor}) {
			t.Errorf("%q is open for writing: %v, want %v", c.name, open, c.openFor)
		}
		var stat unix.Stat_t
		check(unix.Stat(path, &stat))
		mapped := slices.DeleteFunc(Mappings(os.Getpid()), func(m Mapping) bool { return m.Name != path })
		if len(mapped) != 1 || mapped[0].Writing != c.mappedTo || c.mappedTo && mapped[0].Inode != stat.Ino {
			t.Errorf("%q is mapped as %+v, want writing %v and inode %d", c.name, mapped, c.mappedTo, stat.Ino)
		}
		check(unix.Munmap(memory))
		check(file.Close())
	}
}
