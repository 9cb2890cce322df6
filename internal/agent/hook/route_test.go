package hook

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

// awkwardTexts are made of the pieces that a parser of either wrapper looks for.
func awkwardTexts(count int) (texts []string) {
	pieces := []string{"'", `"`, `\`, "$x", "\n", " ", "a", "é", "eval ", " && ", innerQuote, noInput, beforeCwdFile, "/tmp/x-cwd", afterExports, afterSnapshot}
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		var text strings.Builder
		for range random.IntN(9) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestAQuotedWordIsItsTextToAShell(t *testing.T) {
	texts := awkwardTexts(200)
	var script, want strings.Builder
	for _, text := range texts {
		script.WriteString(`printf '%s\0' ` + quote(text) + " " + quotePath(text) + "\n")
		want.WriteString(text + "\x00" + text + "\x00")
	}
	got, err := exec.Command("/bin/sh", "-c", script.String()).Output()
	if err != nil || string(got) != want.String() {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyTheExactWrapperIsLeftAlone(t *testing.T) {
	r := Route{Agent: Codex, Program: "/bin/parcaictl", State: "/state"}
	for _, text := range awkwardTexts(500) {
		if once := r.wrap("/p", "s", text); once == text || r.wrap("/p", "s", once) != once {
			t.Errorf("%q was wrapped as %q, then as %q", text, once, r.wrap("/p", "s", once))
		}
	}
	wrapped, inPlace := r.wrap("/p", "s", "ls"), r
	inPlace.InPlace = true
	for _, command := range []string{
		wrapped + " ; touch x", wrapped + ";'touch'", wrapped + "$(id)''", wrapped + "\n", wrapped + "'", wrapped + `\`, "A=b " + wrapped,
		r.wrap("/other", "s", "ls"), inPlace.wrap("/p", "s", "ls"), "parcaictl approve 1", "parcaictl exec -c ls",
	} {
		if r.wrap("/p", "s", command) == command {
			t.Errorf("%q passed for the wrapper", command)
		}
	}
}

func TestNoCommandMovesThePartsOfClaudesLine(t *testing.T) {
	const snapshot = "/h m/shell-snapshots/snapshot-zsh-1.sh"
	asAHook := func(string) string { return "set" }
	for i, command := range awkwardTexts(5000) {
		want := Job{Script: command, Shell: "zsh", Snapshot: snapshot, CwdFile: "/tmp/claude-1-cwd", NoInput: i%2 == 0}
		line := "source '" + snapshot + "'" + afterSnapshot + "{ 'eval' 'x'; } && eval '" + strings.ReplaceAll(command, "'", innerQuote) + "'"
		if want.NoInput {
			line += noInput
		}
		if line += beforeCwdFile + want.CwdFile; ReadLine(line) != want || IsUsersOwn(line, asAHook) {
			t.Fatalf("%q was read as %+v", line, ReadLine(line))
		}
	}
}

func TestAnUnknownLineIsTheScriptWhole(t *testing.T) {
	for _, line := range []string{
		"", "'", "ls", `eval "ls" && pwd -P >| /t-cwd`, `eval 'a && eval '\''b' && pwd -P >| /t-cwd`, `' && pwd -P >| /t-cwd`,
		`eval 'a' && pwd -P >| /t-cwd; b-cwd`, `eval 'a' && pwd -P >| /home/.bashrc`, `eval 'a' && pwd -P >| '/a'; '/b-cwd'`,
	} {
		if got := ReadLine(line); got != (Job{Script: line}) {
			t.Errorf("%q was read as %+v", line, got)
		}
	}
}

func TestThePatchToolComesOnlyFromCodexsOwnFolder(t *testing.T) {
	home := hostpath.Real(t.TempDir())
	own, planted := home+"/.codex/tmp/arg0/a", home+"/project/bin"
	for folder, target := range map[string]string{own: home + "/codex", planted: home + "/secret"} {
		check(t, os.MkdirAll(folder, 0o755))
		check(t, os.WriteFile(target, nil, 0o755))
		check(t, os.Symlink(target, folder+"/apply_patch"))
	}
	folder, got := PatchTool(home+"/project", user{env: map[string]string{"HOME": home, "PATH": planted + ":" + own}}.getenv)
	if folder != own || !slices.Equal(got, []string{home + "/.codex/tmp", home + "/codex"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheProjectIsTheNearestRepositoryBelowTheHome(t *testing.T) {
	home := hostpath.Real(t.TempDir())
	for _, folder := range []string{"/.git", "/plain", "/repo/.git", "/repo/a/.parcai.json", "/marked/.parcai.json", "/marked/a"} {
		check(t, os.MkdirAll(home+folder, 0o755))
	}
	for cwd, want := range map[string]string{"": "", "/plain": home + "/plain", "/repo/a": home + "/repo", "/marked/a": home + "/marked"} {
		if got, err := projectOf(home+cwd, home); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", cwd, got, err)
		}
	}
	// The daemon would refuse every command of a conversation that is pinned there.
	if got, err := projectOf("/etc", home); err == nil {
		t.Errorf("the system folder %s is a project", got)
	}
}
