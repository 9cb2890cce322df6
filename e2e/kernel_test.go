//go:build linux

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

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
		{"under --allow", "../../outside/a", 9, []string{"--allow", w.Outside}},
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
