//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// teller stands in for Codex, and runs its last argument. That sends events to the hooks that came by -c.
const teller = `#!/bin/sh
for word; do
	hook=${word#*command=\"}; hook=${hook%%\",timeout*}
	case $word in
	hooks.PreToolUse=*) gate=$hook ;;
	hooks.PostToolUse=*) record=$hook ;;
	esac
done
send() {
	printf '{"cwd":"%s","hook_event_name":"%s","tool_name":"%s","tool_use_id":"%s","tool_input":{"command":"%s"}}' "$PWD" "$2" "$3" "$4" "$5" | sh -c "$1"
}
prompt() { send "$record" UserPromptSubmit; }
begin() { send "$gate" PreToolUse Bash "$1" "$2"; }
end() { send "$record" PostToolUse Bash "$1"; }
call() { begin id "$1" && sh -c "$1"; end id; }
patch() { send "$record" "$1ToolUse" apply_patch id "*** Add File: $2"; }
set -e
eval "$word"
`

func TestRunUndoesAnAgentsTurn(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	w.Run("run", "codex", "exec", `call 'echo 1 >a'; call 'echo 2 >>a'
		prompt; call 'echo 3 >>a'; call ls; patch Pre b; echo b >b; patch Post b; patch Pre failed; call 'rm a'; echo untold >c`)
	steps := w.Steps()
	w.WantSteps("echo 1 >a", "echo 2 >>a", "echo 3 >>a", "Edit b", "rm a", steps[len(steps)-1].GetLabel())
	logged := map[string]uint64{}
	for line := range strings.Lines(w.Run("log", "--json")) {
		var entry struct {
			Command string
			Step    uint64
		}
		rig.Check(t, json.Unmarshal([]byte(line), &entry))
		logged[entry.Command] = entry.Step
	}
	if got, want := fmt.Sprint(logged["echo 3 >>a"], logged["ls"], logged["rm a"]), fmt.Sprint(steps[2].GetId(), 0, steps[4].GetId()); got != want {
		t.Errorf("the log names the steps %s, want %s", got, want)
	}
	for _, want := range []string{"a\n1\n2\n", ""} {
		w.Run("undo", "--turn")
		if got := w.Run("exec", "-c", "ls; cat * 2>/dev/null; true"); got != want {
			t.Errorf("the clone has %q, want %q", got, want)
		}
	}
}

func TestRunNamesEveryCallThatMayHaveMadeAChange(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	w.Run("run", "codex", "exec", `begin 1 one; begin 2 two; touch a; end 1; touch b; end 2; begin 3 unended; touch c; prompt
		begin 4 refused; patch Pre d; touch d; patch Post d; begin 5 last; touch e`)
	w.WantSteps("one | two", "two", "unended", "Edit d", "last")
	wantAll(t, w.Run("log"), "one\n", "two\n", "unended\n", "refused\n", "last\n")
}

func TestUndoingATurnLeavesTheEarlierOnesApplied(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	w.Run("run", "--apply", "codex", "exec", `prompt; call 'echo 1 >a'; prompt; call 'echo 2 >b'`)
	w.Run("undo", "--turn")
	if got := w.Run("exec", "ls"); got != "a\n" || w.Read("a") != "1\n" {
		t.Errorf("the clone has %q, and the real a holds %q", got, w.Read("a"))
	}
}

func TestATurnIsUndoneWhileTheAgentWaits(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	terminal := w.Terminal(w.Ctl("run", "codex", "exec", `call 'touch a'; prompt; call 'rm a; touch b'; echo $((1+1)) calls; read line; echo "has $(ls)."`))
	terminal.Expect("2 calls")
	w.Run("undo", "--turn")
	terminal.Type("\n")
	terminal.Expect(`has a\.[\s\S]*\[a\]pply`)
	terminal.Type("k\n")
	terminal.Ends(0)
}

func TestARunOfAnyProgramIsOneTurn(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "helper", "#!/bin/sh\ntouch \"$@\"\n")
	w.Run("run", "helper", "a")
	w.Run("run", "helper", "b", "c")
	w.Run("exec", "touch", "mine")
	w.Run("undo", "--turn")
	if got := w.Run("exec", "ls"); got != "a\nmine\n" {
		t.Errorf("the clone has %q", got)
	}
}
