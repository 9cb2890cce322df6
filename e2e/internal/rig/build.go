// Package rig runs the real binaries in throw-away homes, for black-box tests.
package rig

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/testkit"
)

const (
	// Module is the import path of the code under test.
	Module = "github.com/parcai/parcai"
	// OtherVersion is the release of the parcaictl that scripts find at $OTHER_PARCAICTL.
	OtherVersion = "0.0.0-other"

	stageVariable  = "PARCAI_E2E_STAGE"
	goRootVariable = "PARCAI_E2E_GOROOT"
)

// Main is a TestMain body. It builds the binaries, and puts them and the package's
// testdata where every user can read them, since the checkout may be closed to the
// one that run switches to.
func Main(m *testing.M, run func(*testing.M) int) int {
	if os.Getenv(stageVariable) != "" {
		// The tests mostly wait for other processes. A -parallel flag still wins.
		_ = flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0)))
		leaveTerminal()
		return run(m)
	}
	stage, err := os.MkdirTemp("", "parcai-e2e-")
	if err == nil {
		defer os.RemoveAll(stage)
		err = prepare(stage)
	}
	if err == nil {
		err = imposeBackend()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot prepare the tests:", err)
		return 1
	}
	return run(m)
}

// leaveTerminal keeps parcaictl from asking whoever runs the tests.
func leaveTerminal() {
	if tty, err := os.Open("/dev/tty"); err == nil {
		_ = unix.IoctlSetInt(int(tty.Fd()), unix.TIOCNOTTY, 0)
		tty.Close()
	}
}

// Program returns the path of parcaictl, parcaid, the parcai link, probe or webprobe.
func Program(name string) string { return staged("bin", name) }

func staged(names ...string) string {
	return filepath.Join(os.Getenv(stageVariable), filepath.Join(names...))
}

func prepare(stage string) error {
	goRoot, err := Go("env", "GOROOT")
	if err != nil {
		return err
	}
	os.Setenv(stageVariable, stage)
	os.Setenv(goRootVariable, goRoot)
	race := fmt.Sprint("-race=", raceEnabled())
	var builds errgroup.Group
	for _, args := range [][]string{
		{race, "-o", staged("bin") + "/", Module + "/cmd/..."},
		{"-o", staged("bin") + "/", Module + "/e2e/internal/probe", Module + "/e2e/internal/webprobe"},
	} {
		builds.Go(func() error { return build(args...) })
	}
	if err := builds.Wait(); err != nil {
		return err
	}
	release := "-ldflags=-w -X " + Module + "/internal/version.release=" + OtherVersion
	if err := build(race, release, "-o", staged("other", "parcaictl"), Module+"/cmd/parcaictl"); err != nil {
		return err
	}
	if err := os.Symlink("parcaictl", Program("parcai")); err != nil {
		return err
	}
	if err := os.CopyFS(staged("testdata"), os.DirFS("testdata")); err != nil {
		return err
	}
	// The builder's umask must not matter.
	return filepath.WalkDir(stage, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}

func build(args ...string) error {
	_, err := Go(append([]string{"build", "-buildvcs=false", "-ldflags=-w"}, args...)...)
	return err
}

// Go runs the go command and returns its output, trimmed.
func Go(args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command("go", args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// DependOnSources lists the module's source folders, so that go test does not
// reuse a result after a change to code that the test runs but does not link.
func DependOnSources(t *testing.T) {
	t.Helper()
	folders, err := Go("list", "-e", "-f", "{{.Dir}}", Module+"/...")
	Check(t, err)
	for folder := range strings.SplitSeq(folders, "\n") {
		_, err := os.ReadDir(folder)
		Check(t, err)
	}
}

// systemPath is the folders of tools that a sandbox shows too.
func systemPath() string {
	const path = "/usr/local/bin:/usr/bin:/bin"
	goRoot := os.Getenv(goRootVariable)
	if strings.HasPrefix(goRoot, "/usr/") || strings.HasPrefix(goRoot, "/opt/") {
		return goRoot + "/bin:" + path
	}
	return path
}

// Need is testkit.Need for the PATH that worlds have.
func Need(t testing.TB, tool string) string {
	t.Helper()
	for _, folder := range filepath.SplitList(systemPath()) {
		if path, err := exec.LookPath(filepath.Join(folder, tool)); err == nil {
			return path
		}
	}
	testkit.Missing(t, tool+" is not installed in "+systemPath())
	return ""
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
