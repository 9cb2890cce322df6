//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

const overlayClone = "the overlay clone"

// beyondBubblewrap is all that the suite does not try on that backend. A test that
// needs one of these checks instead that parcai refuses it, or says so. Without
// overlays no cache is copy-on-write either, which the [bubblewrap] lines of the
// work_go, work_home and work_node transcripts check.
var beyondBubblewrap = map[string]struct {
	config string
	status int
	says   string
}{
	overlayClone:                          {`{"backend": "bubblewrap", "clone": "overlay"}`, 125, "the bubblewrap backend has no overlay clone"},
	"keeping the host's later mounts out": {`{"backend": "bubblewrap"}`, 0, "bwrap does not stop mounts from propagating"},
}

func ownsUpTo(t *testing.T, limit string) {
	t.Helper()
	rig.Need(t, "bwrap")
	want, w := beyondBubblewrap[limit], rig.New(t)
	w.Write(w.State+"/config.json", want.config)
	if out, err := w.Ctl("exec", "--verbose", "--", "true").CombinedOutput(); rig.Status(err) != want.status || !strings.Contains(string(out), want.says) {
		t.Errorf("%s: got %v, want status %d and %q:\n%s", limit, err, want.status, want.says, out)
	}
}

// refused reports whether the suite's backend lacks a kind of clone, having checked that parcai refuses it.
func refused(t *testing.T, clone string) bool {
	t.Helper()
	if !rig.Bubblewrap() || clone != "overlay" {
		return false
	}
	ownsUpTo(t, overlayClone)
	return true
}

func TestBubblewrapOwnsUpToItsLimits(t *testing.T) {
	t.Parallel()
	for limit := range beyondBubblewrap {
		ownsUpTo(t, limit)
	}
}

func TestAutoFallsBackToBubblewrap(t *testing.T) {
	t.Parallel()
	rig.Need(t, "bwrap")
	w := rig.New(t)
	if got := w.Run("exec", "--", "printenv", "PARCAI_BACKEND"); got != rig.Backend()+"\n" {
		t.Errorf("the suite runs on %q", got)
	}

	w = rig.New(t)
	w.Write(w.Outside+"/decoy", "")
	rig.WhereOnlyBubblewrapWorks(t, w.Ctl("daemon", "start").Run)
	if got := w.Run("exec", "-c", `echo staged >file; test ! -e ../../outside/decoy && echo $PARCAI_BACKEND`); got != "bubblewrap\n" {
		t.Errorf("got %q", got)
	}
	before := w.Read("file")
	w.Run("apply")
	if after := w.Read("file"); before != "" || after != "staged\n" {
		t.Errorf("the project held %q before apply, and %q after", before, after)
	}

	// A backend that was asked for by name is never swapped for another.
	out, err := w.Ctl("exec", "--backend", "namespaces", "--", "echo", "it ran").CombinedOutput()
	if rig.Status(err) != 125 || !strings.Contains(string(out), "this host cannot confine commands") {
		t.Errorf("got %v: %s", err, out)
	}
}
