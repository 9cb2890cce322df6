//go:build agents && linux

package agents

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// Interactive answers what the agent would ask at its first start, and returns the arguments for a conversation.
func (a *agent) Interactive() []string {
	w := a.world
	a.setenv("LC_ALL", "C.UTF-8")
	switch a.Name {
	case "claude":
		w.Write(w.Home+"/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true, "theme": "dark",
"customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, a.Key[len(a.Key)-20:], w.Project))
	case "codex":
		file := w.Home + "/.codex/config.toml"
		w.Write(file, "check_for_update_on_startup = false\n"+w.Read(file)+fmt.Sprintf(`
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[projects.%q]
trust_level = "trusted"
`, w.Project))
	case "gemini":
		return []string{"-m", "gemini-2.5-flash", "--skip-trust"}
	}
	return nil
}

// say sends a message, once the agent takes one.
func (a *agent) say(pane *rig.Pane, message string) {
	a.t.Helper()
	pane.Await(map[string]string{"claude": `shift\+tab|for shortcuts`, "codex": `(?i)gpt-5\.5 .*project`, "gemini": `Type your message`}[a.Name])
	pane.Press(message)
	pane.Await(message)
	asked := a.mock.Requests()
	pane.EnterUntil("the message to be sent", func() bool { return a.mock.Requests() > asked })
}

// withOrigin makes the project a repository with a remote, and returns a way to list that remote's branches.
func withOrigin(t *testing.T, w *rig.World) (branches func() string) {
	sh := func(script string) string {
		out, err := w.Command("sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	rig.Need(t, "git")
	w.Write("main.txt", fiveLines)
	sh(`git init -q --bare "$OUTSIDE/origin.git"; git init -q -b main; git remote add origin "$OUTSIDE/origin.git"
		git config user.name Tester; git config user.email tester@example.test; git add -A; git commit -qm first`)
	return func() string { return sh(`git -C "$OUTSIDE/origin.git" branch --format '%(refname:short)'`) }
}

func TestAConversationIsAskedAboutAPushInItsOwnTerminal(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, name string) {
		w := rig.New(t)
		branches := withOrigin(t, w)
		first := []model.Step{model.Edit(w.Project+"/main.txt", "one\n", "ONE\n"), model.Shell("git push origin main:unwanted"), model.Shell("git push origin main")}
		mock := model.New(t, first...)
		a := setUpAgent(t, w, name, mock)
		args := a.Interactive()
		if name == "claude" {
			// In the session's own home it would ask again, also about the fake of its key. It asks nothing about a token.
			a.setenv(a.KeyVariable, "")
			a.setenv("ANTHROPIC_AUTH_TOKEN", a.Key)
			w.Run("exec", "sh", "-c", `mkdir -p ~/.claude; printf %s "$0" >~/.claude/.claude.json`, w.Read(w.Home+"/.claude.json"))
		}
		pane := w.Pane(50, 120, slices.Concat([]string{rig.Program("parcaictl"), "run", name}, args)...)
		a.say(pane, "ship-it")
		pane.Await(`parcaictl: this pushes[\s\S]*main:unwanted[\s\S]*\[y/a/N\]`)
		pane.Press("n", "Enter")
		pane.Await(`parcaictl: this pushes[\s\S]*\| git push origin main\n[\s\S]*\[y/a/N\]`)
		pane.Press("y", "Enter")
		if screen := pane.Await(model.Done); strings.Contains(screen, "[y/a/N]") || branches() != "main\n" {
			t.Fatalf("origin has %q, and the screen shows:\n%s", branches(), screen)
		}
		if before, _, found := strings.Cut(mock.Results()[1], "refused: this pushes"); !found || len(before) > 60 {
			t.Errorf("the refusal does not start with its reason: %q", mock.Results()[1])
		}

		mock.Script(append(first, model.Write(w.Project+"/regret", "no\n"))...)
		a.say(pane, "go-on")
		rig.Eventually(t, "the second turn", func() bool { return strings.Contains(w.Run("history"), "Edit regret") })
		w.WantSteps("Edit main.txt", "git push origin main", "Edit regret")
		w.Run("undo", "--turn")
		if got := w.Run("exec", "-c", "ls; head -1 main.txt"); got != "main.txt\nONE\n" {
			t.Errorf("after the undo the clone has %q", got)
		}
	})
}

func TestAHookedAgentAsksInItsOwnDialog(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "gemini"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, mock, a := hooked(t, name)
			branches := withOrigin(t, w)
			// The gate does not read the second, so its push is found at the door.
			mock.Script(model.Shell("git push origin main"), model.Shell(`echo 'BEGIN { system("git push origin main:unseen") }' | awk -f -`))
			pane := w.Pane(50, 120, slices.Concat([]string{a.Program}, a.Interactive(), a.Unprompted)...)
			a.say(pane, "ship-it")
			const choices = `1\. (Yes|Allow once)`
			pane.Await(`parcai: this pushes[\s\S]*` + choices)
			// Claude Code tells its hooks of the dialog while that shows, and no person is as quick as this test.
			rig.Eventually(t, "word of the dialog", func() bool {
				files, _ := os.ReadDir(w.State + "/hooks/pins")
				return slices.ContainsFunc(files, func(file os.DirEntry) bool { return regexp.MustCompile(`^\w+-shown-\w+$`).MatchString(file.Name()) })
			})
			pane.EnterUntil("the dialog to close", func() bool { return !regexp.MustCompile(choices).MatchString(pane.Screen()) })
			pane.Await(model.Done)
			if branches() != "main\n" {
				t.Errorf("origin has %q; the results: %q", branches(), mock.Results())
			}
			wantResult(t, mock.Results()[1], "nobody could be asked", "parcaictl approve ")
			wantParts(t, "the log", w.Run("log"), "agent's dialog")
		})
	}
}

func TestAHookedAgentWithoutADialogIsApprovedAfterwards(t *testing.T) {
	t.Parallel()
	w, mock, a := hooked(t, "codex")
	branches := withOrigin(t, w)
	mock.Script(model.Shell("git push origin main"))
	a.Finish(a.Command())
	id := regexp.MustCompile("`parcaictl approve (\\w+)`").FindStringSubmatch(mock.Results()[0])
	if id == nil || branches() != "" {
		t.Fatalf("origin has %q, and the model was told %q", branches(), mock.Results())
	}
	w.Run("approve", id[1])
	a.Finish(a.Command())
	if branches() != "main\n" {
		t.Errorf("origin has %q, and the model was told %q", branches(), mock.Results())
	}
}
