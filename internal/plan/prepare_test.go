package plan

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func mustPrepare(t testing.TB, in Input) string {
	t.Helper()
	if err := Prepare(in); err != nil {
		t.Fatal(err)
	}
	return string((disk{}).read(in.privateHome() + "/.gitconfig"))
}

func TestGitSeesTheIdentityAndNoSecret(t *testing.T) {
	program := testkit.Need(t, "git")
	in := realInput(t, ".gitconfig -> dots/git", ".config/git/ignore = *.swp\n", ".config/git/config = [user]\nname = Old\n[pull]\nrebase\n", "app/a.swp",
		`dots/git = [user]
	name = "Zoë \"Z\" A"
	email = home@example.com
[alias]
	st = status
	up = !curl -H 'Authorization: SECRET' x
[gpg]
	program = SECRET
[credential]
	helper = !echo SECRET
[http "https://h/"]
	extraheader = SECRET
[url "https://SECRET@h/"]
	insteadOf = https://h/
[github]
	token = SECRET
[safe]
	directory = *
[include]
	path = ~/.ssh/git
	path = pipe
[includeIf "gitdir:~/app/"]
	path = work
[includeIf "gitdir:~/elsewhere/"]
	path = other
[includeIf "hasconfig:remote.*.url:https://corp/**"]
	path = corp
`, "work = [user]\nemail = work@example.com\n", "other = [user]\nemail = other@example.com\n", "corp = [init]\ndefaultBranch = trunk\n",
		".ssh/git = [alias]\nx = SECRET\n", "pipe|")
	git := func(home string, args ...string) string {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = in.Project, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	git(in.privateHome(), "init")
	git(in.privateHome(), "remote", "add", "origin", "https://corp/a/b")
	if git(in.privateHome(), "status", "--short") == "" {
		t.Fatal("the probe file is ignored from the start")
	}
	if config := mustPrepare(t, in); strings.Contains(config, "SECRET") {
		t.Errorf("a secret was copied:\n%s", config)
	}
	git(in.privateHome(), "commit", "--allow-empty", "-m", "x")
	got := git(in.privateHome(), "log", "--format=%an %ae") + git(in.privateHome(), "st", "--short")
	for _, key := range []string{"pull.rebase", "safe.directory", "init.defaultBranch"} {
		got += git(in.privateHome(), "config", key)
	}
	if want := "Zoë \"Z\" A work@example.com\ntrue\n*\ntrunk\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrepareWritesOnlyOnChange(t *testing.T) {
	in := realInput(t, ".gitconfig = [user]\nname = A\n")
	expect := func(when, want string) {
		t.Helper()
		if got := mustPrepare(t, in); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}
	expect("at first", `"A"`)
	plant(t, in.privateHome(), ".gitconfig = edited")
	expect("after a command's edit", "edited")
	_ = os.Remove(in.privateHome() + "/.gitconfig")
	expect("after its removal", `"A"`)
	plant(t, in.Home, ".gitconfig = [user]\nname = B\n[include]\npath = .gitconfig\npath = .gitconfig\n")
	expect("after the host's edit, which includes itself", `"B"`)
	plant(t, in.Home, ".gitconfig = [user")
	if got := mustPrepare(t, in); strings.Contains(got, "[user") {
		t.Errorf("when it is broken: got %q", got)
	}
	in.Policy.Toolchains = false
	expect("without toolchains", "")
}

func TestPrepareFollowsNothingPlanted(t *testing.T) {
	for _, planted := range []string{".gitconfig -> ../../../decoy/f", ".gitconfig|", ".gitconfig/", ".sandbox -> ../../../decoy", ".sandbox|", ".sandbox/gitignore -> ../../../../decoy/f"} {
		in := realInput(t, ".gitconfig = [user]\nname = A\n", ".config/git/ignore = x", "decoy/f = decoy")
		plant(t, in.privateHome(), planted)
		if err := os.Chmod(in.privateHome(), 0); err != nil {
			t.Fatal(err)
		}
		mustPrepare(t, in)
		if string((disk{}).read(in.Home+"/decoy/f")) != "decoy" || len(disk{}.list(in.Home+"/decoy")) != 1 {
			t.Errorf("%s: the decoy changed", planted)
		}
		if string((disk{}).read(in.privateHome()+"/.sandbox/gitignore")) != "x" {
			t.Errorf("%s: nothing was written", planted)
		}
	}
}

func TestTheProjectCannotPickWhatIsCopied(t *testing.T) {
	in := realInput(t, ".gitconfig = [include]\npath = app/git\n", "app/git = [core]\nexcludesfile = ~/diary\n[user]\nname = A\n", "diary = dear")
	if config := mustPrepare(t, in); !strings.Contains(config, `"A"`) || (disk{}).read(in.privateHome()+"/.sandbox/gitignore") != nil {
		t.Errorf("the file was copied, or the include was not read:\n%s", config)
	}
}
