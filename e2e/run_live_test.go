//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// waits is for teller's script: it shows "waiting N." and reads a line.
func waits(n int) string { return fmt.Sprintf("; echo waiting $((%d)).; read line; ", n) }

func onHost(t *testing.T, w *rig.World, script string) string {
	t.Helper()
	out, status := outcomeOf(w.Command("sh", "-ec", script), "")
	if status != 0 {
		t.Fatalf("%s: status %d: %s", script, status, out)
	}
	return out
}

func wantReal(t *testing.T, w *rig.World, files map[string]string) {
	t.Helper()
	for path, want := range files {
		if got := w.Read(path); got != want {
			t.Errorf("the real %s holds %q, want %q", path, got, want)
		}
	}
}

func TestALiveRunSharesTheProjectWithItsUser(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	for _, kind := range []string{"auto", "copy"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			if kind == "copy" {
				w.Write(w.State+"/config.json", `{"clone": "copy"}`)
			}
			install(t, w, "codex", teller)
			onHost(t, w, `git init -qb main; git config user.name a; git config user.email a@b; seq 7 >text; echo base >clash; git add .; git commit -qm first`)
			terminal := w.Terminal(w.Ctl("run", "--live", "codex", "exec", `prompt; call 'sed -i s/1/one/ text; echo held >.envrc'; begin 2 both; sed -i s/3/three/ text; echo agent >clash`+
				waits(1)+`end 2; call 'git commit -qm agent text'`+waits(2)+`prompt; call 'sed -i s/5/five/ text'; patch Pre new; echo new >new; patch Post new`+
				waits(3)+`echo "has $(ls | xargs) $(xargs <text)."`))
			terminal.Expect(`waiting 1\.`)
			wantReal(t, w, map[string]string{"text": "one\n2\n3\n4\n5\n6\n7\n", ".envrc": "", "clash": "base\n"})
			w.Run("status") // The clone has now seen the versions that both edits start from.
			onHost(t, w, "sed -i s/7/mine/ text; git commit -qm mine text; echo user >clash")
			terminal.Type("\n")
			terminal.Expect(`^\s*waiting 2\.`)
			wantReal(t, w, map[string]string{"text": "one\n2\nthree\n4\n5\n6\nmine\n", "clash": "user\n"})
			if got := onHost(t, w, "git log --format=%s; git status --short"); got != "agent\nmine\nfirst\n M clash\n" {
				t.Errorf("the host's git says %q", got)
			}
			terminal.Type("\n")
			terminal.Expect(`^\s*waiting 3\.`)
			wantReal(t, w, map[string]string{"text": "one\n2\nthree\n4\nfive\n6\nmine\n", "new": "new\n"})
			onHost(t, w, "sed -i s/one/ONE/ text")
			w.Run("undo", "--turn")
			wantReal(t, w, map[string]string{"text": "ONE\n2\nthree\n4\n5\n6\nmine\n", "new": ""})
			terminal.Type("\n")
			terminal.Expect(`has clash text ONE 2 three 4 5 6 mine\.[\s\S]*undo --turn[\s\S]*\.envrc[\s\S]*Apply this too`)
			terminal.Type("n\n")
			terminal.Expect(`conflict +clash`)
			terminal.Ends(0)
		})
	}
}

func TestALiveRunAppliesABurstAndItsExitButNoOpenFile(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	terminal := w.Terminal(w.Ctl("run", "--live", "codex", "exec", `call 'echo 1 >first'; prompt; exec 3>log; echo open >&3; echo 2 >built`+waits(1)+`echo 3 >last`))
	terminal.Expect(`waiting 1\.`)
	rig.Eventually(t, "the burst", func() bool { return w.Read("built") == "2\n" })
	wantReal(t, w, map[string]string{"log": ""})
	terminal.Type("\n")
	terminal.Ends(0)
	wantReal(t, w, map[string]string{"log": "open\n", "last": "3\n"})
	w.Run("undo", "--turn")
	wantReal(t, w, map[string]string{"first": "1\n", "built": "", "log": "", "last": ""})
}

func TestALiveRunAppliesNobodyElsesWork(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	w.Run("exec", "-c", "echo earlier >earlier")
	if got := started(t, w.Ctl("run", "--live", "codex", "exec", "true"))(); got.status != 126 || !strings.Contains(got.stderr, "--live would also apply") {
		t.Errorf("with staged work: %s", got)
	}
	w.Run("apply")
	terminal := w.Terminal(w.Ctl("run", "--live", "codex", "exec",
		"true"+waits(1)+"call 'echo a >a'"+waits(2)+"call 'echo b >b'"+waits(3)+"call 'echo c >c'"+waits(4)+"call 'echo d >d'"))
	next := func(n int) {
		terminal.Type("\n")
		terminal.Expect(fmt.Sprintf(`waiting %d\.`, n))
	}
	terminal.Expect(`waiting 1\.`)
	w.Run("exec", "ls")
	next(2)
	wantReal(t, w, map[string]string{"a": "a\n"})
	wantAll(t, started(t, w.Ctl("exec", "-c", "echo mine >mine"))().stderr, "--live is paused")
	next(3)
	wantReal(t, w, map[string]string{"mine": "", "b": ""})
	w.Run("discard", "mine")
	w.Run("apply")
	next(4)
	wantReal(t, w, map[string]string{"mine": "", "b": "b\n", "c": "c\n"})
	w.Run("undo", "2")
	terminal.Type("\n")
	terminal.Expect(`--live was paused[\s\S]*\[a\]pply`)
	terminal.Type("k\n")
	terminal.Ends(0)
	wantReal(t, w, map[string]string{"earlier": "", "d": ""})
}

func TestTwoRunsHearOfEachOthersWork(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--yes":     "which is still running, may have staged in this session: theirs\n",
		"--apply":   "this also applied what `codex exec",
		"--discard": "discarded only when `codex exec",
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			install(t, w, "codex", teller)
			first := w.Terminal(w.Ctl("run", flag, "codex", "exec", "call 'echo 1 >theirs'"+waits(1)))
			first.Expect(`waiting 1\.`)
			second := started(t, w.Ctl("run", flag, "codex", "exec", "call 'echo 2 >own'"))()
			wantAll(t, second.stderr, `shares the session "default" with`, "--session NAME", want)
			if apart := started(t, w.Ctl("run", "--session", "apart", "codex", "exec", "call 'echo 3 >own'"))(); strings.Contains(apart.stderr, "--session") {
				t.Errorf("in a session of its own: %s", apart)
			}
			wantAll(t, w.Run("exec", "ls"), "own\ntheirs\n")
			first.Type("\n")
			if flag == "--yes" {
				first.Expect(`may have staged in this session: own\r?\n[\s\S]*\[a\]pply`)
			}
		})
	}
}

func TestTheExitDiscardsNoFileThatItHasNotListed(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	install(t, w, "codex", teller)
	terminal := w.Terminal(w.Ctl("run", "codex", "exec", "call 'touch own'"))
	terminal.Expect(`\[a\]pply`)
	w.Run("run", "codex", "exec", "call 'touch theirs'")
	terminal.Type("dis\n")
	terminal.Expect(`nothing was discarded[\s\S]*theirs[\s\S]*\[a\]pply`)
	wantAll(t, w.Run("exec", "ls"), "own\ntheirs\n")
	terminal.Type("dis\n")
	terminal.Ends(0)
	if left := w.Run("exec", "ls"); left != "" {
		t.Errorf("the clone has %q", left)
	}
}
