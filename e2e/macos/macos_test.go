//go:build darwin

// Package macos tests the main job with the real binaries under sandbox-exec, in a throw-away home.
package macos

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

const binVariable = "PARCAI_TEST_BIN"

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	if os.Getenv(binVariable) == "" {
		bin, err := os.MkdirTemp("/tmp", "parcai-bin-")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(bin)
		build := exec.Command("go", "build", "-o", bin+"/", "github.com/parcai/parcai/cmd/...")
		if build.Stderr = os.Stderr; build.Run() != nil || os.Chmod(bin, 0o755) != nil {
			return 1
		}
		os.Setenv(binVariable, bin)
	}
	return testkit.Unprivileged(m)
}

type world struct {
	t             *testing.T
	home, project string
}

func newWorld(t *testing.T) world {
	// The usual temporary folder's path is too long for a socket.
	home, err := os.MkdirTemp("/private/tmp", "parcai-")
	if err != nil {
		t.Fatal(err)
	}
	w := world{t, home, home}
	t.Cleanup(func() {
		_, _ = w.try("parcaictl daemon stop")
		testkit.RemoveAll(home)
	})
	w.is(`mkdir -p project .ssh; echo {} >project/.parcai.json; echo old >project/file; echo canary >.ssh/key`, "")
	w.project = filepath.Join(home, "project")
	return w
}

// try runs a script on the host. Its error output is only logged.
func (w world) try(script string, args ...string) (string, error) {
	w.t.Helper()
	command := exec.Command("/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	var complaints bytes.Buffer
	command.Dir, command.Stderr = w.project, &complaints
	command.Env = []string{"HOME=" + w.home, "PARCAI_HOME=" + w.home + "/.parcai", "PATH=" + os.Getenv(binVariable) + ":/usr/bin:/bin"}
	output, err := command.Output()
	w.t.Logf("$ %s %q\n%s%s", script, args, output, &complaints)
	return strings.TrimSpace(string(output)), err
}

func (w world) is(script, want string, args ...string) {
	w.t.Helper()
	if got, err := w.try(script, args...); err != nil || got != want {
		w.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// refuses shows that a probe runs and fails in the sandbox, and then succeeds outside it.
func (w world) refuses(flags, probe string) {
	w.t.Helper()
	script := "if (" + probe + ") >/dev/null; then echo succeeded; else echo failed; fi"
	w.is("parcaictl exec "+flags+` -- /bin/sh -c "$1"`, "failed", script)
	w.is(script, "succeeded")
}

func TestWriteOutsideIsRefused(t *testing.T) {
	w := newWorld(t)
	w.refuses("", "mkdir "+w.home+"/outside")
	w.refuses("", "mkdir "+w.project+"/direct")
}

func TestCredentialIsUnreadable(t *testing.T) {
	w := newWorld(t)
	for _, path := range []string{w.home + "/.ssh/key", strings.TrimPrefix(w.home, "/private") + "/.ssh/key", w.home + "/.SSH/KEY"} {
		// The last one needs a volume that ignores letter case.
		if _, err := os.Stat(path); err == nil {
			w.refuses("", "grep canary "+path)
		}
	}
}

func TestStatusApplyUndo(t *testing.T) {
	w := newWorld(t)
	w.is(`parcaictl exec -c 'echo new >file; mv file File'; cat file`, "old")
	status, err := w.try("parcaictl status --json")
	if err != nil || !strings.Contains(status, `"File"`) || !strings.Contains(status, `"deleted"`) {
		t.Fatalf("got %s, %v", status, err)
	}
	w.is("parcaictl apply >&2; ls; cat File", "File\nnew")
	w.is("parcaictl undo >&2; ls; cat file", "file\nold")
}

func TestNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer server.Close()
	w, probe := newWorld(t), "/usr/bin/curl -fsS --max-time 10 "+server.URL
	w.is("parcaictl exec -- "+probe, "reached")
	w.refuses("--no-network", probe)
}

func TestDoctor(t *testing.T) {
	newWorld(t).is("parcaictl doctor >&2", "")
}
