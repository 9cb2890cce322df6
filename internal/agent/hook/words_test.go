package hook

import (
	"strings"
	"testing"
)

func TestTheDaemonsHintsSuitAModel(t *testing.T) {
	const (
		settle     = "run `parcaictl apply` or `parcaictl discard` first, or use another --session"
		configured = " (in parcai's configuration)"
	)
	for _, c := range []struct{ hint, want string }{
		{settle, SettleFirst},
		{"run `parcaictl watch` in a terminal to be asked", ""},
		{"run it again, and answer before the prompt lapses", ""},
		{"run it again, and keep `parcaictl watch` open until you have answered", ""},
		{"`parcaictl undo` brings it back", "tell the user that `parcaictl undo` brings it back"},
		{"use another --session to keep them", ""},
		{applyBusy, ""},
		{"wait for it, or use another --session", "wait for it"},
		{"see `parcaictl status`; --session keeps such commands apart", passOn + "see `parcaictl status`"},
		{"add --allow, or", passOn + `add it to "allow", or` + configured},
		{"if the host has it, --allow its folder", passOn + `if the host has it, add its folder to "allow"` + configured},
		{"or hide it with --deny", passOn + `or hide it with "deny"` + configured},
		{"name a shell with --shell", passOn + "name a shell with --shell"},
		{"pass --rw with a folder inside it", passOn + `add to "rw" a folder inside it` + configured},
		{"to write there, pass --rw ", passOn + `to write there, add to "rw" the path ` + configured},
		{"pass --allow %[1]s to read it, or --rw %[1]s", passOn + `add to "allow" the path %[1]s to read it, or to "rw" %[1]s` + configured},
	} {
		if got := HintForModel(c.hint); got != c.want {
			t.Errorf("%q became %q", c.hint, got)
		}
	}
	const late = "run `parcaictl watch` in a terminal to be asked, or `parcaictl approve k4wq2d` before the next try"
	if got := HintForModel("set OUTPUT, or " + late); got != "set OUTPUT, or ask the user to run `parcaictl approve k4wq2d`, and then run the same command again" {
		t.Errorf("the id of a refusal became %q", got)
	}
	if got := HintForModel("set OUTPUT, or run `parcaictl watch` in a terminal to be asked"); got != "set OUTPUT" {
		t.Errorf("a finding's hint with a remedy became %q", got)
	}
}

func TestTheHintForAFileInUseNamesAGrant(t *testing.T) {
	const hint = "to work on the real file, run the command again with --rw "
	if got, found := HintToGrant(hint+"'a b.db'", "/p"); !found || !strings.Contains(got, "`parcaictl hook grant --rw 'a b.db'` in a terminal in /p") {
		t.Errorf("got %q", got)
	}
}
