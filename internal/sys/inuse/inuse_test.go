package inuse

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sys/lsof"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFile(t *testing.T) (dir *nofollow.Dir, path string) {
	dir = must(nofollow.Open(t.TempDir()))
	t.Cleanup(dir.Close)
	path = dir.Path() + "/f"
	if err := os.WriteFile(path, []byte("content"), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, path
}

func TestOnlyWritersCount(t *testing.T) {
	dir, path := newFile(t)
	expect := func(when string, named bool) {
		t.Helper()
		got := new(Writers).Of(dir, "f")
		if named != strings.HasSuffix(got, fmt.Sprintf(" (pid %d)", os.Getpid())) || !named && got != "" {
			t.Errorf("%s: got %q", when, got)
		}
	}
	defer must(os.Open(path)).Close()
	expect("open for reading", false)
	writer := must(os.OpenFile(path, os.O_RDWR, 0))
	expect("open for writing", true)
	mapped := must(unix.Mmap(int(writer.Fd()), 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	writer.Close()
	if runtime.GOOS == "linux" {
		expect("mapped, and closed", true)
	}
	_ = unix.Munmap(mapped)
	expect("released", false)
}

func TestLsofsListing(t *testing.T) {
	if _, err := exec.LookPath("lsof"); err != nil {
		testkit.Missing(t, "lsof is not installed")
	}
	_, read := newFile(t)
	_, written := newFile(t)
	reader, writer := must(os.Open(read)), must(os.OpenFile(written, os.O_WRONLY, 0))
	defer reader.Close()
	defer writer.Close()
	listing := must(lsof.List("lsof", time.Minute, "-p", strconv.Itoa(os.Getpid())))
	writers := map[identity]string{}
	for _, file := range listing {
		if file.Writing {
			writers[identity{file.Device, file.Inode}] = file.PID
		}
	}
	if writers[identify(reader)] != "" || !strings.Contains(writers[identify(writer)], strconv.Itoa(os.Getpid())) {
		t.Errorf("got %v from\n%v", writers, listing)
	}
}
