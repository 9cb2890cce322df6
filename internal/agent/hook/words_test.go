package hook

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/agent/hook/sourcetest"
)

func TestTheDaemonsHintsSuitAModel(t *testing.T) {
	const (
		gate, session = "server/internal/gate", "server/internal/session"
		settle        = "run `parcaictl apply` or `parcaictl discard` first, or use another --session"
		configured    = " (in parcai's configuration)"
	)
	for _, c := range []struct{ from, hint, want string }{
		{session, settle, SettleFirst},
		{"internal/clone", settle, SettleFirst},
		{gate, "run `parcaictl watch` in a terminal to be asked", ""},
		{gate, "run it again, and answer before the prompt lapses", ""},
		{gate, "run it again, and keep `parcaictl watch` open until you have answered", ""},
		{gate, "`parcaictl undo` brings it back", "tell the user that `parcaictl undo` brings it back"},
		{session, "use another --session to keep them", ""},
		{"internal/cli/render", applyBusy, ""},
		{session, "wait for it, or use another --session", "wait for it"},
		{session, "see `parcaictl status`; --session keeps such commands apart", passOn + "see `parcaictl status`"},
		{session, "add --allow, or", passOn + `add it to "allow", or` + configured},
		{"server", "if the host has it, --allow its folder", passOn + `if the host has it, add its folder to "allow"` + configured},
		{"internal/clone", "or hide it with --deny", passOn + `or hide it with "deny"` + configured},
		{"internal/plan", "name a shell with --shell", passOn + "name a shell with --shell"},
		{"internal/plan", "pass --rw with a folder inside it", passOn + `add to "rw" a folder inside it` + configured},
		{"internal/plan", "to write there, pass --rw ", passOn + `to write there, add to "rw" the path ` + configured},
		{"internal/plan", "pass --allow %[1]s to read it, or --rw %[1]s", passOn + `add to "allow" the path %[1]s to read it, or to "rw" %[1]s` + configured},
	} {
		sourcetest.Says(t, "../../../"+c.from, c.hint)
		if got := HintForModel(c.hint); got != c.want {
			t.Errorf("%q became %q", c.hint, got)
		}
	}
	if got := HintForModel("set OUTPUT, or run `parcaictl watch` in a terminal to be asked"); got != "set OUTPUT" {
		t.Errorf("a finding's hint with a remedy became %q", got)
	}
}

func TestTheHintForAFileInUseNamesAGrant(t *testing.T) {
	const hint = "to work on the real file, run the command again with --rw "
	sourcetest.Says(t, "../../../internal/clone", hint)
	if got, found := HintToGrant(hint+"'a b.db'", "/p"); !found || !strings.Contains(got, "`parcaictl hook grant --rw 'a b.db'` in a terminal in /p") {
		t.Errorf("got %q", got)
	}
}
