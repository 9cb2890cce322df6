//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// stepsOf describes the history, oldest first, as "kind: label [others] paths".
func stepsOf(t *testing.T, w *rig.World) (steps []string) {
	t.Helper()
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	stream, err := connected.API().History(t.Context(), &parcaiv1.HistoryRequest{Target: &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}})
	rig.Check(t, err)
	var all []*parcaiv1.Step
	for err == nil {
		var part *parcaiv1.HistoryResponse
		part, err = stream.Recv()
		all = append(all, part.GetSteps()...)
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	for _, step := range slices.Backward(all) {
		kind := strings.ToLower(strings.TrimPrefix(step.GetKind().String(), "STEP_KIND_"))
		if step.GetOngoing() {
			kind = "ongoing"
		}
		steps = append(steps, fmt.Sprintf("%s: %s %s %s", kind, step.GetLabel(), step.GetOthers(), step.GetPaths()))
	}
	return steps
}

func wantSteps(t *testing.T, w *rig.World, want ...string) {
	t.Helper()
	if got := stepsOf(t, w); !slices.Equal(got, want) {
		t.Fatalf("got the steps\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func inBothClones(t *testing.T, test func(*testing.T, *rig.World)) {
	for _, kind := range []string{"overlay", "copy"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			if refused(t, kind) {
				return
			}
			w := rig.New(t)
			w.Write(w.State+"/config.json", fmt.Sprintf(`{"clone": %q}`, kind))
			test(t, w)
		})
	}
}

// typeLines types lines all at once, and waits until the shell has run them.
func typeLines(terminal *rig.Terminal, lines ...string) {
	terminal.Type(strings.Join(lines, "\r") + "\recho 'all r'un\r")
	terminal.Expect(`(?s)all run.*\[parcai\] `)
}

func startShell(t *testing.T, w *rig.World, shell string, flags ...string) *rig.Terminal {
	w.Env = append(w.Env, "TERM=xterm", "LC_ALL=C.UTF-8")
	if shell == "fish" {
		// Without this folder, fish starts a job that fills it.
		w.Run("exec", "-c", "mkdir -p ~/.local/share/fish/generated_completions")
	}
	terminal := w.Terminal(w.Ctl(append([]string{"shell", "--shell", rig.Need(t, shell)}, flags...)...))
	terminal.Expect(`\[parcai\] `)
	return terminal
}

func TestEachTypedLineIsAStep(t *testing.T) {
	t.Parallel()
	for shell, status := range map[string]string{"bash": "$?", "zsh": "$?", "fish": "$status"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			inBothClones(t, func(t *testing.T, w *rig.World) {
				terminal := startShell(t, w, shell)
				typeLines(terminal, "echo hours >f", "cat f", "", "sh -c 'exit 7'", "echo "+status+" >status", "echo 'é \"$x' >f; touch g")
				wantSteps(t, w, "command: echo hours >f [] [f]", "command: echo "+status+" >status [] [status]", "command: echo 'é \"$x' >f; touch g [] [f g]")
				w.Run("undo")
				terminal.Type("cat f status\r")
				terminal.Expect(`hours\r\n7\r\n`)

				// A shell at its prompt has no part in another terminal's command.
				typeLines(terminal)
				w.Run("exec", "--", "touch", "other")
				if steps := stepsOf(t, w); steps[len(steps)-1] != "command: touch other [] [other]" {
					t.Errorf("got %q", steps)
				}
			})
		})
	}
}

func TestBashMakesAStepOfEachPastedLine(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	terminal := startShell(t, w, "bash")
	typeLines(terminal, "HISTCONTROL=ignorespace", "\x1b[200~(touch a)\n touch b\ntouch c\x1b[201~")
	wantSteps(t, w, "command: (touch a) [] [a]", "command: a line in the shell [] [b]", "command: touch c [] [c]")
}

func TestAShellKeepsTheUsersHooksAndHistorySettings(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ shell, file, settings string }{
		{"bash", ".bashrc", `set -u; HISTCONTROL=ignoreboth HISTTIMEFORMAT='%F ' PROMPT_COMMAND='echo "mine $?";'`},
		{"bash", ".bashrc", `HISTIGNORE=' *' PROMPT_COMMAND=('echo "mine $?"' 'PS1="own> "')`},
		{"zsh", ".zshrc", `setopt hist_ignore_space; precmd() { echo "mine $?"; }`},
		{"fish", ".config/fish/config.fish", `function mine --on-event fish_postexec; echo "mine $status"; end`},
	} {
		t.Run(test.shell, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Run("exec", "--", "sh", "-c", `mkdir -p ~/.config/fish; printf '%s\n' "$2" >~/"$1"`, "sh", test.file, test.settings)
			before := stepsOf(t, w)
			terminal := startShell(t, w, test.shell)
			terminal.Type("sh -c 'exit 7'\r")
			terminal.Expect("mine 7")
			typeLines(terminal, "touch told", " touch private")
			wantSteps(t, w, append(before, "command: touch told [] [told]", "command: a line in the shell [] [private]")...)
		})
	}
}

func TestAShellWithoutItsSocketWorksInSilence(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			terminal := startShell(t, rig.New(t), shell)
			greeting := terminal.Screen()
			typeLines(terminal, "export PARCAI_HOOK_SOCKET=/tmp/absent", "touch a", "export PARCAI_HOOK=/tmp/absent", "touch b")
			for _, complaint := range []string{"no such", "not found", "unknown", "error"} {
				if strings.Contains(strings.ToLower(terminal.Screen()[len(greeting):]), complaint) {
					t.Errorf("the terminal shows %q", terminal.Screen())
				}
			}
		})
	}
}

func TestAShellsSocketOnlyMarksLines(t *testing.T) {
	t.Parallel()
	terminal := startShell(t, rig.New(t), "bash")
	terminal.Type(`echo '{"tool_input":{"command":"true"}}' | $PARCAI_HOOK guest $PARCAI_HOOK_SOCKET claude` + "\r")
	terminal.Expect(`a shell can only mark its lines, and not "judge"`)
}

func TestAShellWithoutHooksHasAStepForEachEnter(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	terminal := startShell(t, w, "dash")
	for _, line := range []string{"echo hours >f", "echo password >f"} {
		terminal.Type(line + "\r")
		terminal.Expect(prompt)
	}
	terminal.Type("\r")
	terminal.Expect(prompt)
	wantSteps(t, w, "command: a line in the shell [] [f]", "command: a line in the shell [] [f]")
	w.Run("undo")
	terminal.Type("cat f\r")
	terminal.Expect("hours")
}

func TestUndoAfterAShellThatSettlesItsChanges(t *testing.T) {
	t.Parallel()
	for mode, onHost := range map[string]string{"--apply": "second\n", "--discard": "old\n"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Write("f", "old\n")
			terminal := startShell(t, w, "bash", mode)
			terminal.Type("echo first >f\recho second >f; exit\r")
			terminal.Ends(0)
			if got := w.Read("f"); got != onHost {
				t.Errorf("the host has %q", got)
			}
			// The first undo stages the shell's work again, and each further one takes back a line.
			for _, want := range []string{"second\n", "first\n", "old\n"} {
				w.Run("undo")
				if got := w.Run("exec", "--", "cat", "f"); got != want || w.Read("f") != "old\n" {
					t.Fatalf("got %q, want %q; the host has %q: %q", got, want, w.Read("f"), stepsOf(t, w))
				}
			}
		})
	}
}

func TestAShellsJobIsNamedBesideItsLines(t *testing.T) {
	t.Parallel()
	inBothClones(t, func(t *testing.T, w *rig.World) {
		terminal := startShell(t, w, "bash", "--rw", w.Outside)
		job := fmt.Sprintf("(%s; echo job >f; %s; echo job >g) &", awaits(w, "first"), awaits(w, "second"))
		typeLines(terminal, job)
		w.Write(w.Outside+"/first", "")
		awaitSteps(t, w, 1)
		line := "touch " + w.Outside + "/second; wait"
		typeLines(terminal, line, "echo mine >>f")
		wantSteps(t, w, "background: a background job [] [f]", "command: "+line+" [a background job] [g]", "command: echo mine >>f [] [f]")
	})
}
