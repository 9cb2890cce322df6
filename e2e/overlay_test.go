//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// drawsThenAsks has the stand-in draw, wait for a line, try a command that needs a yes, and show what it read meanwhile.
func drawsThenAsks(drawing string) []string {
	return []string{
		rig.Program("parcaictl"), "run", "codex", "exec",
		`stty -echo; printf '` + drawing + `'; read go`,
		dubious + "touch ran",
		`read line; echo "read <$line>" $(ls); read end`,
	}
}

func TestAPromptCoversTheAgentAndGivesItsScreenBack(t *testing.T) {
	t.Parallel()
	const state = "#{alternate_on} #{cursor_x},#{cursor_y} #{cursor_flag} #{mouse_all_flag} #{wrap_flag} #{keypad_cursor_flag} #{scroll_region_upper}"
	const drawing = `\033[?1003h\033[?25l\033[?7l\033[?1h\033[3;20r\033[2;5H\033[31mred\033[0m\033[9;9H\033[1mready`
	for name, first := range map[string]string{"main": "", "alternate": `\033[?1049h`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			install(t, w, "codex", standIn)
			pane := w.Pane(24, 80, drawsThenAsks(first+drawing)...)
			look := func() string {
				return strings.TrimRight(pane.Do("capture-pane", "-p", "-e"), "\n") + pane.Do("display", "-p", state)
			}
			pane.Await("ready")
			before := look()
			pane.Press("Enter")
			if screen := pane.Await(`UNSET is not set[\s\S]*\[y/a/N\]`); strings.Contains(screen, "ready") {
				t.Errorf("the agent shows through:\n%s", screen)
			}
			if got := pane.Do("display", "-p", "#{cursor_flag} #{mouse_all_flag} #{window_bell_flag}"); got != "1 0 1\n" {
				t.Errorf("want a cursor, no mouse and a bell, got %q", got)
			}
			pane.Do("set-buffer", "n\n")
			pane.Do("paste-buffer", "-p")
			pane.Press("y", "Enter")
			rig.Eventually(t, "the screen as it was", func() bool { return look() == before })
			pane.Press("mine", "Enter")
			pane.Await("read <mine> ran")
		})
	}
}

func TestAPromptOverTheAgentFollowsTheWindowAndGoesWhenAnsweredElsewhere(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", standIn)
	watching := watch(t, w)
	argv := drawsThenAsks("ready")
	argv[len(argv)-1] = `until [ "$(stty size)" = "30 50" ]; do sleep 0.05; done; echo " resized" $(ls); read end`
	pane := w.Pane(24, 200, argv...)
	pane.Await("ready")
	pane.Press("Enter")
	pane.Await(`\[y/a/N\]`)
	pane.Do("resize-window", "-y", "30", "-x", "50")
	pane.Await(`\n    the session; n: no\nRun it`)
	w.Run("approve", watching.next().ID)
	if screen := pane.Await("ready resized ran"); strings.Contains(screen, "prompt") {
		t.Errorf("the prompt has left its mark:\n%s", screen)
	}
}

func TestNothingButAPersonsKeysAnswerAPromptOverTheAgent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", standIn)
	argv := drawsThenAsks(`Run it in the sandbox? [y/a/N] `)
	argv[len(argv)-1] = `read -r line; printf 'read <%s> <%s>' "$line" "$(ls)" | tr '\033' E`
	terminal := w.Terminal(w.Ctl(argv[1:]...))
	terminal.Expect(`\[y/a/N\]`)
	terminal.Type("y\r") // The look-alike's answer goes to the agent.
	terminal.Expect(`UNSET is not set[\s\S]*\[y/a/N\]`)
	terminal.Type("\x1b]ly\x1b\\\r") // A title that the agent has set and asked for, and Enter.
	terminal.Expect(`\x1b\[\?1049l[\s\S]*refused: this deletes[\s\S]*the answer was no`)
	terminal.Type("\r")
	terminal.Expect(`read <E\]lyE\\> <>`)
	terminal.Ends(0)
}

func TestARefusalWithNobodyToAskCanBeApprovedForOneMoreTry(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	try := func(script string) (said string, status int) {
		got := started(t, w.Ctl("exec", "--no-prompt", "-c", dubious+script))()
		return got.stderr, got.status
	}
	said, _ := try("true")
	_, id, _ := strings.Cut(said, "`parcaictl approve ")
	id, _, _ = strings.Cut(id, "`")
	wantAll(t, w.Run("approve", id), "UNSET is not set", "its next try")
	for i, c := range []struct {
		script string
		status int
	}{{"true; true", 126}, {"true", 0}, {"true", 126}} {
		if said, status := try(c.script); status != c.status {
			t.Errorf("try %d ended with %d, want %d: %s", i, status, c.status, said)
		}
	}
}
