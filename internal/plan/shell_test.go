package plan

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestShellForAScript(t *testing.T) {
	testkit.Need(t, "bash")
	in := realInput(t)
	in.Environ = []string{"SHELL=/bin/sh"}
	script := "-x 2>/dev/null; echo ran"
	argv, _, err := Shell(in, mustBuild(t, in), "", &script)
	if err != nil || filepath.Base(argv[0]) != "bash" {
		t.Fatalf("got %q, %v", argv, err)
	}
	if out, err := exec.Command(argv[0], argv[1:]...).Output(); string(out) != "ran\n" {
		t.Errorf("got %q, %v", out, err)
	}
	in.Policy.Deny = flagged("--deny", "/usr/bin/bash", "/bin/bash", "/usr/local/bin")
	if argv, _, err = Shell(in, mustBuild(t, in), "", &script); err != nil || filepath.Base(argv[0]) != "sh" {
		t.Errorf("without bash: %q, %v", argv, err)
	}
}

func TestDefaultInteractiveShell(t *testing.T) {
	testkit.Need(t, "bash")
	in := realInput(t, "unseen/zsh*")
	for own, want := range map[string]string{"/bin/sh": "sh", in.Home + "/unseen/zsh": "bash", "/bin/false": "bash", "": "bash"} {
		in.Environ = []string{"SHELL=" + own}
		argv, extra, err := Shell(in, mustBuild(t, in), "", nil)
		if err != nil || filepath.Base(argv[0]) != want || !slices.Contains(extra, "ZDOTDIR="+in.Home+"/.sandbox") {
			t.Errorf("SHELL=%s: got %q, %q, %v", own, argv, extra, err)
		}
	}
}

func TestPromptAndHistoryInRealShells(t *testing.T) {
	for name, history := range map[string]string{"bash": "bash_history", "zsh": "zsh_history", "dash": ""} {
		t.Run(name, func(t *testing.T) {
			program := testkit.Need(t, name)
			in := realInput(t)
			// Unconfined, the private home is only at its own path.
			p := Plan{Mounts: []Mount{{Kind: Writable, Target: in.privateHome(), Source: in.privateHome(), Private: true, Role: RoleHome}}}
			argv, extra, err := Shell(in, p, program, nil)
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir, cmd.Env = in.Project, MergeEnv(extra, []string{"HOME=" + in.privateHome()})
			cmd.Stdin = strings.NewReader("echo remembered\nkill -9 $$\n")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "[parcai] ") {
				t.Errorf("no prompt in %q", out)
			}
			if got := (disk{}).read(in.privateHome() + "/.sandbox/" + history); history != "" && !strings.Contains(string(got), "echo remembered") {
				t.Errorf("history: %q", got)
			}
		})
	}
}
