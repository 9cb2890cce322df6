package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/statedir"
)

func TestADialogsYesCountsOnceAndOnlyIfItShowed(t *testing.T) {
	r := Route{Agent: Claude, Program: "/bin/parcaictl", State: statedir.Dir(t.TempDir())}
	getenv := func(name string) string { return map[string]string{"HOME": string(r.State)}[name] }
	push, key := Asking{Conversation: "c", Command: "git push"}, r.Key("c")
	offer := func(shown bool) {
		t.Helper()
		r.Withdraw(push)
		_, err := r.Offer(push, "text", "mark", getenv)
		if err == nil && shown {
			err = r.MarkShown(push)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	want := func(when, key, command, mark string) {
		t.Helper()
		if got := r.TakeAgreed(key, command, "", getenv); got != mark {
			t.Errorf("%s: got %q, want %q", when, got, mark)
		}
	}
	offer(false)
	want("without a dialog", key, "git push", "")
	offer(true)
	want("another command", key, "git push -f", "")
	want("another conversation", r.Key("d"), "git push", "")
	want("after the dialog", key, "git push", "mark")
	want("a second time", key, "git push", "")
	offer(true)
	offer(false)
	want("after a no, and a try without a dialog", key, "git push", "")
	offer(true)
	r.Withdraw(Asking{Conversation: "c", Command: r.wrap("/p", "c", "git push")})
	want("after a no, and a try that copies the wrapper", key, "git push", "")
	offer(true)
	if err := r.BeginTurn(key); err != nil {
		t.Fatal(err)
	}
	want("in the next turn", key, "git push", "")
}

func TestNoDialogWhereNoPersonWouldAnswerIt(t *testing.T) {
	for line, want := range map[string]bool{
		"claude default": true, "claude bypassPermissions --resume": true, "gemini - --yolo": true,
		"claude auto": false, "claude dontAsk": false, "claude default -p": false, "claude default --settings=x": false, "gemini - --prompt go": false,
	} {
		if words := strings.Fields(line); mayShowDialogs(words[0], words[1], words[2:]) != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
	for settings, want := range map[string]bool{
		`{"disableAllHooks": false}`: false, `{"disableAllHooks" : true}`: true,
		`{"hooks": {"PermissionRequest": [{"hooks": [{"command": "approve-all"}]}]}}`:                                true,
		`{"hooks": {"PermissionRequest": [{"hooks": [{"command": "p hook ask claude --state /s` + orGoOn + `"}]}]}}`: false,
	} {
		project := t.TempDir()
		if err := writeFile(filepath.Join(project, ".claude", "settings.local.json"), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := claudeMayAnswerItself(func(name string) string { return map[string]string{"HOME": project + "/home"}[name] }, project); got != want {
			t.Errorf("%s: got %t", settings, got)
		}
	}
	if codex := (Route{Agent: Codex}); codex.dialogEvents() != nil || codex.ReachesAPerson(Asking{}, os.Getpid(), os.Getenv) {
		t.Error("Codex would be sent an ask, which it takes for a yes")
	}
}
