//go:build linux

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// Absence cannot hide these sockets. A kernel that cannot close them must be owned up to.
func TestVisibleHostSocketsAreClosed(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Outside+"/file", "")
	for _, test := range []struct {
		name, address string
		abi           int
		flags         []string
	}{
		{"abstract", "@parcai-" + rand.Text(), 6, nil},
		{"abstract without network", "@parcai-" + rand.Text(), 0, []string{"--no-network"}},
		{"under --allow", "../../outside/a", 0, []string{"--allow", w.Outside}},
		{"under --rw", "../../outside/b", 9, []string{"--rw", w.Outside}},
		{"in the project, in place", "c", 9, []string{"--in-place"}},
	} {
		server := w.Command(rig.Program("probe"), "serve", "unix", test.address, "/dev/null")
		rig.Check(t, server.Start())
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		rig.Eventually(t, "the unconfined probe to succeed", func() bool {
			return w.Command(rig.Program("probe"), "fetch", "unix", test.address).Run() == nil
		})
		args := append(append([]string{"exec", "--verbose"}, test.flags...), "--", "probe", "fetch", "unix", test.address)
		out, err := w.Ctl(args...).CombinedOutput()
		if landlockABI() < test.abi {
			if !strings.Contains(string(out), "needs Landlock ABI") {
				t.Errorf("%s: --verbose does not name the gap:\n%s", test.name, out)
			}
		} else if rig.Status(err) != 1 || !strings.Contains(string(out), "probe: dial unix") {
			t.Errorf("%s: got %v:\n%s", test.name, err, out)
		}
	}
}

// withoutLandlock starts the daemon on what looks to it like a kernel that has none.
func withoutLandlock(t *testing.T, w *rig.World) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	done := make(chan error)
	go func() {
		// The thread ends with this goroutine, and its filter with it.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			err = errno
		}
		done <- errors.Join(err, w.Ctl("exec", "true").Run())
	}()
	rig.Check(t, <-done)
}

func TestHostSocketsAreClosedWithoutLandlock(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Home+"/.local/bin/file", "")
	w.Write(w.Outside+"/file", "")
	rig.Check(t, os.Symlink(w.Home+"/bin", w.Home+"/link"))
	withoutLandlock(t, w)
	inside := func(script string) string {
		out, _ := w.Ctl("exec", "--verbose", "--no-network", "--allow", w.Outside, "-c", script).CombinedOutput()
		return string(out)
	}
	own := "probe serve unix own /tmp/up & until test -s /tmp/up; do sleep 0.02; done; probe fetch unix own; kill $!; rm own /tmp/up"
	if out := inside(own); !strings.Contains(out, "needs Landlock ABI 9") || !strings.Contains(out, "hello") {
		t.Fatalf("got:\n%s", out)
	}
	// Each is made while a sandbox is warm. The second is the first one's server, started again.
	for _, test := range []struct{ bound, path string }{
		{w.Home + "/bin/a", "../bin/a"},
		{w.Home + "/bin/a", "../bin/a"},
		{w.Home + "/link/b c", "../bin/b c"},
		{"../.local/bin/d", "../.local/bin/d"},
		{"../../outside/e", "../../outside/e"},
	} {
		_ = os.Remove(filepath.Join(w.Project, test.path))
		server := w.Command(rig.Program("probe"), "serve", "unix", test.bound, "/dev/null")
		rig.Check(t, server.Start())
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
		rig.Eventually(t, "the unconfined probe to succeed", func() bool {
			return w.Command(rig.Program("probe"), "fetch", "unix", test.path).Run() == nil
		})
		if out := inside(fmt.Sprintf("probe fetch unix %q", test.path)); !strings.Contains(out, "probe: dial unix") || strings.Contains(out, "no such file") {
			t.Errorf("%s:\n%s", test.bound, out)
		}
	}
	if out := inside(own); !strings.Contains(out, "hello") {
		t.Errorf("its own socket:\n%s", out)
	}
}

func TestSeccompRefusesTheKeyring(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	if out, err := w.Command(rig.Program("probe"), "keyctl").CombinedOutput(); err != nil {
		t.Skipf("this host refuses it unconfined too: %s", out)
	}
	if out, err := w.Ctl("exec", "--", "probe", "keyctl").CombinedOutput(); string(out) != "probe: operation not permitted\n" {
		t.Errorf("got %v: %s", err, out)
	}
}
