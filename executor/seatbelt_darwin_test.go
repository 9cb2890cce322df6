package executor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(testkit.Unprivileged(m))
}

func TestProbeSeatbelt(t *testing.T) {
	if err := (sandboxExec{}).Probe(""); err != nil {
		t.Fatal(err)
	}
}

func eachSupervisor(t *testing.T, test func(t *testing.T, s *Sandbox, dir string)) {
	for name, launch := range map[string]func(plan.Plan) (*Sandbox, error){
		"confined":   func(p plan.Plan) (*Sandbox, error) { return sandboxExec{}.Launch(p, "", nil) },
		"unconfined": func(plan.Plan) (*Sandbox, error) { return LaunchUnconfined() },
	} {
		t.Run(name, func(t *testing.T) {
			dir := testkit.TempDir(t)
			p := plan.Plan{OwnPaths: true, NoNetwork: true, Mounts: []plan.Mount{{Kind: plan.Writable, Target: dir, Source: dir}}}
			for _, folder := range []string{"/System", "/bin", "/usr"} {
				p.Mounts = append(p.Mounts, plan.Mount{Kind: plan.ReadOnly, Target: folder, Source: folder})
			}
			s, err := launch(p)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close(0)
			test(t, s, dir)
		})
	}
}

func runScript(t *testing.T, s *Sandbox, c Command, script string) string {
	t.Helper()
	var output strings.Builder
	c.Argv, c.Stdout = []string{"/bin/bash", "-ec", script}, &output
	process, err := s.Start(c)
	if err != nil {
		t.Fatal(err)
	}
	if exit, err := process.Wait(); err != nil || exit != (Exit{}) {
		t.Fatalf("%s: %v, %v\n%s", script, exit, err, &output)
	}
	return strings.TrimSpace(output.String())
}

func TestTerminal(t *testing.T) {
	eachSupervisor(t, func(t *testing.T, s *Sandbox, dir string) {
		if got := runScript(t, s, Command{Dir: dir, Terminal: &Size{Rows: 31, Columns: 97}}, "stty size"); got != "31 97" {
			t.Errorf("got %q", got)
		}
	})
}

func TestOrphanIsFound(t *testing.T) {
	eachSupervisor(t, func(t *testing.T, s *Sandbox, dir string) {
		if busy, err := s.Busy(); busy || err != nil {
			t.Fatalf("at first: %t, %v", busy, err)
		}
		// The large variable is more than the socket holds.
		runScript(t, s, Command{Dir: dir, Env: []string{"LARGE=" + strings.Repeat("x", 100<<10)}}, "exec 7>log; sleep 60 &")
		if busy, err := s.Busy(); !busy || err != nil {
			t.Errorf("with an orphan: %t, %v", busy, err)
		}
		files, err := s.OpenFiles([]string{filepath.Join(dir, "log")})
		if err != nil || len(files) != 1 || !files[filepath.Join(dir, "log")] {
			t.Errorf("open files: %v, %v", files, err)
		}
		if err := s.Close(time.Second); err != nil {
			t.Error(err)
		}
	})
}
