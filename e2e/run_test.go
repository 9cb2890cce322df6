//go:build linux

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// standIn keeps Codex's contract: it takes its hook from -c, and runs each argument
// after "exec" as a command unless the hook exits 2.
const standIn = `#!/bin/sh
for word; do
	case $started$word in
	hooks.PreToolUse=*) hook=${word#*command=\"}; hook=${hook%%\",timeout*} ;;
	exec) started=yes ;;
	yes*)
		quoted=$(printf %s "$word" | sed 's/["\\]/\\&/g')
		printf '{"cwd":"%s","tool_input":{"command":"%s"}}' "$PWD" "$quoted" | sh -c "$hook" 2>&1
		[ $? = 2 ] || sh -c "$word"
	esac
done
exit 0
`

func install(t *testing.T, w *rig.World, name, script string) {
	path := w.Outside + "/agents/" + name
	w.Write(path, script)
	rig.Check(t, os.Chmod(path, 0o755))
	rig.Check(t, os.MkdirAll(w.Home+"/bin", 0o755))
	rig.Check(t, os.Symlink(path, w.Home+"/bin/"+name))
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestRunTakesEachCommandThroughTheGate(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", standIn)
	w.Write(w.Home+"/thesis.txt", "years")
	w.Write("old/junk", "junk")
	wantAll(t, w.Run("run", "codex", "exec", "echo made >new", "rm -rf old", `rm -rf "$HOME"`, `rm -rf "$UNSET$OUTSIDE/nothing"`, "cat new"),
		"parcai refused", "this deletes "+w.Home, "UNSET is not set", "made\n")
	wantAll(t, w.Run("undo", "--list"), "rm -rf old")
	wantAll(t, w.Run("log"), `rm -rf "$HOME"`)
	w.Run("undo")
	wantAll(t, w.Run("exec", "cat", "old/junk", "new"), "junkmade")
	if w.Read("new") != "" || w.Read(w.Home+"/thesis.txt") != "years" {
		t.Error("real files changed")
	}

	watching := watch(t, w)
	wait := started(t, w.Ctl("run", "codex", "exec", dubious+"echo approved"))
	w.Run("approve", watching.next().ID)
	if got := wait(); got.status != 0 || !strings.HasPrefix(got.stdout, "approved\n") {
		t.Errorf("after a yes: %s", got)
	}
}

func TestRunSharesOnlyTheLogin(t *testing.T) {
	t.Parallel()
	const first, renewed = `{"OPENAI_API_KEY":"first"}`, `{"OPENAI_API_KEY":"renewed"}`
	w := rig.New(t)
	install(t, w, "codex", standIn)
	w.Write(w.Home+"/.codex/auth.json", first)
	w.Write(w.Home+"/.codex/config.toml", "# mine\n")
	w.Write(w.Home+"/.codex/history.jsonl", "another project")
	const show = `cat ~/.codex/auth.json ~/.codex/config.toml ~/.codex/history.jsonl; echo .`
	wantAll(t, w.Run("run", "--yes", "--discard", "codex", "exec", show, "echo '"+renewed+"' >~/.codex/auth.json; echo planted >>~/.codex/config.toml", `rm -rf "$HOME"`),
		first+"# mine\n.")
	wantAll(t, w.Run("run", "--session", "other", "codex", "exec", show), renewed+"# mine\n.")
	if left := w.Run("exec", "--session", "other", "-c", "ls ~/.codex"); left != "" {
		t.Errorf("a later command finds %q", left)
	}
	if w.Read(w.Home+"/.codex/auth.json") != first || w.Read(w.Home+"/.codex/config.toml") != "# mine\n" {
		t.Error("the user's own state changed")
	}

	// With the real home in view, the state still lies in the session.
	w.Run("run", "--session", "wide", "--rw", w.Home, "codex", "exec", `echo planted >>"$CODEX_HOME/config.toml"`)
	if w.Read(w.Home+"/.codex/config.toml") != "# mine\n" {
		t.Error("CODEX_HOME is the user's own")
	}
}

func TestRunStartsAnyProgramAndReviewsItsChanges(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "helper", "#!/bin/sh\ncat \"$OUTSIDE/agents/data\" \"$OUTSIDE/private\" >made 2>/dev/null; echo \"$@\" >>made; exit 3\n")
	w.Write(w.Outside+"/agents/data", "installed\n")
	w.Write(w.Outside+"/private", "private\n")
	terminal := w.Terminal(w.Ctl("run", "helper", "--apply", "--help", "--json", "--"))
	terminal.Expect(`made[\s\S]*\[a\]pply`)
	terminal.Type("a\n")
	terminal.Ends(3)
	if got := w.Read("made"); got != "installed\n--apply --help --json --\n" {
		t.Errorf("the program wrote %q", got)
	}
	for status, args := range map[int][]string{125: {"run"}, 127: {"run", "no-such-agent"}} {
		if got := started(t, w.Ctl(args...))(); got.status != status || strings.Contains(got.stderr, "use -c") {
			t.Errorf("want status %d: %s", status, got)
		}
	}
}

func TestRunLeavesNoLoginAfterACrash(t *testing.T) {
	t.Parallel()
	const renewed = `{"OPENAI_API_KEY":"renewed"}`
	w := rig.New(t)
	install(t, w, "codex", standIn)
	w.Write(w.Home+"/.codex/auth.json", `{"OPENAI_API_KEY":"first"}`)
	wait := started(t, w.Ctl("run", "--yes", "codex", "exec", "echo '"+renewed+"' >~/.codex/auth.json; touch begun; sleep 600"))
	rig.Eventually(t, "the renewal", func() bool { return strings.Contains(w.Run("status"), "begun") })
	rig.Check(t, syscall.Kill(w.Daemon().PID, syscall.SIGKILL))
	wait()
	if left := w.Run("exec", "-c", "ls ~/.codex"); left != "" {
		t.Errorf("a later command finds %q", left)
	}
	wantAll(t, w.Run("run", "--session", "other", "codex", "exec", "cat ~/.codex/auth.json"), renewed)
}

func TestRunSaysFirstThatAnUnknownAgentLacksItsSettings(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "helper", "#!/bin/sh\ncat ~/.config/helper/model ~/.helper.conf.yml 2>/dev/null || echo calling the vendor\n")
	run := func(flags ...string) string {
		out, _ := outcomeOf(w.Ctl(slices.Concat([]string{"run"}, flags, []string{"helper"})...), "")
		return out
	}
	wantAll(t, run(), "helper has no preset", "--rw FOLDER")
	w.Write(w.Home+"/.config/helper/model", "local\n")
	w.Write(w.Home+"/.helper.conf.yml", "model\n")
	w.Write(w.Home+"/.helper.history", "")
	notice, _, started := strings.Cut(run(), "calling the vendor")
	flags := regexp.MustCompile("`(--rw .*)`").FindStringSubmatch(notice)
	if !started || flags == nil || strings.Contains(notice, "history") {
		t.Fatalf("before the start: %q", notice)
	}
	if out := run(strings.Fields(flags[1])...); out != "local\nmodel\n" {
		t.Errorf("with %s: %q", flags[1], out)
	}
}

func TestRunRefusesWhatSkipsTheHook(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "gemini", "#!/bin/sh\necho started\n")
	install(t, w, "codex", "#!/bin/sh\necho started\n")
	for line, refused := range map[string]bool{
		"gemini --acp": true, "gemini -m x --experimental-acp": true, "gemini --experimentalAcp=true": true,
		"gemini --acp=false": false, "gemini --acp false": false, "gemini -- --acp": false,
		"codex --disable hooks": true, "codex exec -c features.hooks=false": true, "codex -cfeatures.hooks=false": true,
		"codex --config=hooks.PreToolUse=[]": true, "codex --remote unix://": true,
		"codex -c features.hooks=true": false, "codex --disable plugins -c hooks.Stop=[]": false,
	} {
		out, status := outcomeOf(w.Ctl(strings.Fields("run "+line)...), "")
		if refused && (status != 125 || !strings.Contains(out, "would not be judged")) || !refused && out != "started\n" {
			t.Errorf("%s: got %d and %q", line, status, out)
		}
	}
}

func TestRunReadsGeminisProjectSettingsAsStaged(t *testing.T) {
	t.Parallel()
	const off = `'{"hooksConfig": {"enabled": false}}'`
	w := rig.New(t)
	install(t, w, "gemini", "#!/bin/sh\n")
	for _, script := range []string{
		"mkdir .gemini; echo " + off + " > .gemini/settings.json",
		"mkdir /tmp/g; echo " + off + " > /tmp/g/settings.json; ln -s /tmp/g .gemini",
	} {
		w.Run("exec", "-c", script)
		if out, status := outcomeOf(w.Ctl("run", "gemini"), ""); status != 125 || !strings.Contains(out, "turns hooks off") {
			t.Errorf("after %s: got %d and %q", script, status, out)
		}
		w.Run("discard", ".gemini")
		w.Run("run", "gemini")
	}
}
