package console

import (
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestKeysReadsAHighDescriptor(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	high, err := unix.FcntlInt(in.Fd(), unix.F_DUPFD_CLOEXEC, unix.FD_SETSIZE+70)
	if err != nil {
		t.Skipf("the limit on descriptors is too low: %v", err)
	}
	defer unix.Close(high)
	keys, err := NewKeys(high)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := out.WriteString("yes\n"); err != nil {
		t.Fatal(err)
	}
	if line, err := readLine(keys); line != "yes" || err != nil {
		t.Errorf("got %q, %v", line, err)
	}
	go keys.Close()
	if _, err := readLine(keys); !errors.Is(err, io.EOF) {
		t.Errorf("after Close: %v", err)
	}
}
