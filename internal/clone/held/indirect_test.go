package held

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/testkit"
)

func TestWhatHeldFilesNameIsHeld(t *testing.T) {
	project := testkit.TempDir(t)
	err := errors.Join(
		os.MkdirAll(project+"/.git/hooks", 0o755), os.Mkdir(project+"/scripts", 0o755),
		os.WriteFile(project+"/scripts/check", nil, 0o755), os.Symlink("../../scripts/check", project+"/.git/hooks/pre-commit"),
		os.WriteFile(project+"/env.sh", nil, 0o644), os.Symlink("env.sh", project+"/.envrc"),
		os.WriteFile(project+"/.git/config", []byte("[core]\nhooksPath = tools/hooks\n[include]\npath = ../shared.gitconfig\n"), 0o644),
	)
	if err != nil {
		t.Fatal(err)
	}
	indirect := FindIndirect(project, gitfile.Layout{GitDir: project + "/.git", CommonDir: project + "/.git"})
	for want, paths := range map[bool]string{
		true:  "scripts/check env.sh shared.gitconfig tools/hooks/pre-push",
		false: "scripts/build tools/hooks/README.md tools/x .git/config",
	} {
		for path := range strings.FieldsSeq(paths) {
			if reason := indirect.Reason(Change{Path: path}); (reason != "") != want {
				t.Errorf("%s: reason %q, want held: %v", path, reason, want)
			}
		}
	}
	if indirect.Reason(Change{Path: "tools", Link: true}) == "" {
		t.Error("a link in place of the folder above the hooks is not held")
	}
}

func TestARepositoryByAnyNameIsHeldForItsSettings(t *testing.T) {
	for content, want := range map[string]bool{
		"[core]\nbare = false\nworktree = .\nfsmonitor = ./x\n": true,
		"[include]\npath = x\n":                                 true,
		"[core]\nbare = true\n":                                 false,
		"[default]\nregion = here\n":                            false,
		"not git's at all":                                      false,
	} {
		if reason := Reason(Change{Path: "docs/config", New: text(content)}); (reason != "") != want {
			t.Errorf("%q: reason %q, want held: %v", content, reason, want)
		}
	}
	if Reason(Change{Path: ".git/config", New: text("[core]\nworktree = ../o\n")}) == "" {
		t.Error("moving the work tree is not held")
	}
}
