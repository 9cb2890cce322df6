//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const pickKeys = ` \[y,n,a,d,q,\?\]\? `

// thirtyLines has some of its numbers replaced.
func thirtyLines(replaced map[int]string) string {
	var text strings.Builder
	for number := 1; number <= 30; number++ {
		if line, ok := replaced[number]; ok {
			fmt.Fprintln(&text, line)
		} else {
			fmt.Fprintln(&text, number)
		}
	}
	return text.String()
}

func wantFile(t *testing.T, got string, replaced map[int]string) {
	t.Helper()
	if want := thirtyLines(replaced); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// answer takes turns of what is expected and what is typed.
func answer(terminal *rig.Terminal, turns ...string) {
	for i := 0; i < len(turns); i += 2 {
		terminal.Expect(`(?s)` + turns[i] + `.*?` + pickKeys)
		terminal.Type(turns[i+1] + "\r")
	}
}

func TestPickingHunks(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, name := range []string{"a", "b", "c", "z"} {
		w.Write(name, thirtyLines(nil))
	}
	w.Run("exec", "-c", `sed -i 's/^1$/one/; s/^15$/two/; s/^30$/three/' a b c z; chmod +x b; printf '\033]0;title\007\n' >d; printf 'x\0' >e; echo x >.envrc`)
	all := map[int]string{1: "one", 15: "two", 30: "three"}
	terminal := w.Terminal(w.Ctl("apply", "-p"))
	answer(terminal,
		`--include-held.*\+one.*1/3`, "?", `print this help`, "n", `\+two.*2/3`, "y", `\+three.*3/3`, "n",
		`modified +b.*1/4`, "n", `2/4`, "a",
		`modified +c.*1/3`, "d",
		`added +d.*title.*this change`, "y", `added +e.*\(binary\)`, "n",
		`modified +z`, "y", `2/3`, "q")
	terminal.Expect("applied 4 changes")
	terminal.Ends(0)
	if strings.Contains(terminal.Screen(), "\x1b]") {
		t.Error("a file's content reached the terminal as a control sequence")
	}
	wantFile(t, w.Read("a"), map[int]string{15: "two"})
	wantFile(t, w.Read("b"), map[int]string{15: "two", 30: "three"})
	wantFile(t, w.Read("c"), nil)
	wantFile(t, w.Read("z"), map[int]string{1: "one"})
	rig.Check(t, w.Command("sh", "-c", "test -x b && test -e d && ! test -e e && ! test -e .envrc").Run())
	if status := w.Run("status", "--json"); strings.Contains(status, `"conflict":true`) {
		t.Fatalf("the rest is in conflict: %s", status)
	}

	// The rest goes on merging, and the undo leaves a later edit alone.
	w.Write("a", thirtyLines(map[int]string{15: "two", 22: "person"}))
	wantFile(t, w.Run("exec", "--", "cat", "a"), map[int]string{1: "one", 15: "two", 22: "person", 30: "three"})
	w.Run("undo")
	wantFile(t, w.Read("a"), map[int]string{22: "person"})
	wantFile(t, w.Read("b"), nil)
	wantFile(t, w.Run("exec", "--", "cat", "b"), all)
	w.Run("redo")
	w.Run("apply", "a", "b")
	wantFile(t, w.Read("a"), map[int]string{1: "one", 15: "two", 22: "person", 30: "three"})
	wantFile(t, w.Read("b"), all)
}

func TestPickingAppliesNothingOnceTheChangesHaveMoved(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("a", thirtyLines(nil))
	w.Run("exec", "--", "sed", "-i", "s/^15$/seen/", "a")
	terminal := w.Terminal(w.Ctl("apply", "-p"))
	terminal.Expect(pickKeys)
	w.Run("exec", "--", "sed", "-i", "s/seen/unseen/", "a")
	terminal.Type("y\r")
	terminal.Expect("no longer those that were shown")
	terminal.Ends(1)
	wantFile(t, w.Read("a"), nil)
}

func TestPickingTakesACommitWhole(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	w := rig.New(t)
	const commit = "git -c user.name=a -c user.email=a@example.com commit -qam "
	w.Write("a", thirtyLines(nil))
	rig.Check(t, w.Command("sh", "-c", "git init -q && git add a && "+commit+"first").Run())
	w.Run("exec", "-c", "sed -i 's/^1$/one/; s/^30$/two/' a && "+commit+"second")
	for _, test := range []struct{ git, last, says string }{
		{"n", "y", "goes only together with .git"},
		{"y", "n", "a commit that you picked changes a"},
	} {
		terminal := w.Terminal(w.Ctl("apply", "-p"))
		answer(terminal, `\.git/`, test.git, `1/2`, "y", `2/2`, test.last)
		terminal.Expect(test.says)
		terminal.Ends(1)
		wantFile(t, w.Read("a"), nil)
	}
	terminal := w.Terminal(w.Ctl("apply", "-p"))
	answer(terminal, `\.git/`, "y", `1/2`, "a")
	terminal.Ends(0)
	rig.Check(t, w.Command("sh", "-c", "git diff --quiet HEAD && git log --oneline | grep -q second").Run())
}

func inConflict(t *testing.T) *rig.World {
	w := rig.New(t)
	w.Write("a", thirtyLines(nil))
	w.Run("exec", "--", "sed", "-i", "s/^1$/one/; s/^15$/agent/", "a")
	w.Write("a", thirtyLines(map[int]string{15: "person", 30: "last"}))
	return w
}

func TestPickingInAConflict(t *testing.T) {
	t.Parallel()
	w := inConflict(t)
	terminal := w.Terminal(w.Ctl("apply", "-p"))
	answer(terminal, `\+one.*1/2`, "y", `-person.*\+agent.*2/2`, "n")
	terminal.Ends(0)
	wantFile(t, w.Read("a"), map[int]string{1: "one", 15: "person", 30: "last"})
	if status := w.Run("status", "--json"); !strings.Contains(status, `"conflict":true`) {
		t.Fatalf("a plain apply would now overwrite the person's line: %s", status)
	}
	terminal = w.Terminal(w.Ctl("apply", "-p"))
	answer(terminal, `-person.*\+agent.*1/1`, "y")
	terminal.Ends(0)
	wantFile(t, w.Read("a"), map[int]string{1: "one", 15: "agent", 30: "last"})
	wantFile(t, w.Run("exec", "--", "cat", "a"), map[int]string{1: "one", 15: "agent", 30: "last"})
}

func TestAnEditorResolvesAConflict(t *testing.T) {
	t.Parallel()
	w := inConflict(t)
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	api, target, paths := connected.API(), &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}, rpc.Bytes("a")
	file, err := api.GetFile(t.Context(), &parcaiv1.GetFileRequest{Target: target, Path: paths[0], Side: parcaiv1.Side_SIDE_BASE})
	rig.Check(t, err)
	base, err := file.Recv()
	rig.Check(t, err)
	wantFile(t, string(base.GetContent()), nil)
	listing, err := api.Status(t.Context(), &parcaiv1.StatusRequest{Target: target, Paths: paths})
	rig.Check(t, err)
	status, err := listing.Recv()
	rig.Check(t, err)
	apply := func(request *parcaiv1.ApplyRequest) error {
		request.Target, request.Paths = target, paths
		stream, err := api.Apply(t.Context(), request)
		for err == nil {
			_, err = stream.Recv()
		}
		return err
	}
	resolution, revision := []byte(thirtyLines(map[int]string{15: "both"})), status.GetRevision()
	for words, request := range map[string]*parcaiv1.ApplyRequest{
		"need the revision":    {Resolution: resolution},
		"only one of":          {Resolution: resolution, Revision: revision, Markers: true},
		"clone or the host":    {Prefer: parcaiv1.Side_SIDE_BASE},
		"has no hunk 3":        {Revision: revision, Picks: []*parcaiv1.Pick{{Path: paths[0], Hunks: []uint32{1, 3}}}},
		"has no staged change": {Revision: revision, Picks: []*parcaiv1.Pick{{Path: []byte("b")}}},
	} {
		if err := apply(request); !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	if err := apply(&parcaiv1.ApplyRequest{Resolution: resolution, Revision: revision}); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	wantFile(t, w.Read("a"), map[int]string{15: "both"})
	wantFile(t, w.Run("exec", "--", "cat", "a"), map[int]string{15: "both"})
	w.Run("undo")
	wantFile(t, w.Read("a"), map[int]string{15: "person", 30: "last"})
	wantFile(t, w.Run("exec", "--", "cat", "a"), map[int]string{1: "one", 15: "agent"})
}

// discardHunks asks with the file's present revision.
func discardHunks(t *testing.T, w *rig.World, name string, hunks ...uint32) error {
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	target, paths := &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}, rpc.Bytes(name)
	status, err := rpc.Status(t.Context(), connected.API(), &parcaiv1.StatusRequest{Target: target, Paths: paths}, func([]*parcaiv1.Notice) {})
	rig.Check(t, err)
	stream, err := connected.API().Discard(t.Context(), &parcaiv1.DiscardRequest{Target: target, Paths: paths, Revision: status.GetRevision(), Hunks: hunks})
	rig.Check(t, err)
	return rpc.Receive(stream, func(*parcaiv1.SettleResponse) error { return nil })
}

func TestDiscardingHunks(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"overlay", "copy"} {
		for state, job := range map[string]string{"idle": "", "live": "sleep 600 >/dev/null 2>&1 &"} {
			t.Run(kind+" "+state, func(t *testing.T) {
				t.Parallel()
				w := rig.New(t)
				w.Write(w.State+"/config.json", `{"clone": "`+kind+`"}`)
				w.Write("a", thirtyLines(nil))
				w.Run("exec", "-c", "sed -i 's/^1$/one/; s/^15$/two/; s/^30$/three/' a; chmod +x a; "+job)
				staged := func() string { return w.Run("exec", "--", "cat", "a") }
				rig.Check(t, discardHunks(t, w, "a", 2, 4))
				wantFile(t, staged(), map[int]string{1: "one", 30: "three"})
				wantFile(t, w.Read("a"), nil)
				if steps := w.Steps(); len(steps) != 2 {
					t.Fatalf("want the command and the discard, got %v", steps)
				}

				// The rest goes on merging, and the undo leaves a later edit alone.
				w.Write("a", thirtyLines(map[int]string{22: "person"}))
				w.Run("undo")
				wantFile(t, staged(), map[int]string{1: "one", 15: "two", 22: "person", 30: "three"})
				w.Run("exec", "--", "test", "-x", "a")
				w.Run("redo")
				w.Run("exec", "--", "test", "!", "-x", "a")
				rig.Check(t, discardHunks(t, w, "a", 1))
				w.Run("daemon", "stop")
				wantFile(t, staged(), map[int]string{22: "person", 30: "three"})
				rig.Check(t, discardHunks(t, w, "a", 1))
				wantFile(t, staged(), map[int]string{22: "person"})
				w.Run("undo")
				w.Run("apply")
				wantFile(t, w.Read("a"), map[int]string{22: "person", 30: "three"})
			})
		}
	}
}

func TestHunksThatCannotBeDiscarded(t *testing.T) {
	t.Parallel()
	w := inConflict(t)
	w.Run("exec", "-c", "echo new >b")
	for name, words := range map[string]string{"a": "is in conflict", "b": "has no hunk 1", ".": "one staged file"} {
		if err := discardHunks(t, w, name, 1); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", name, err, words)
		}
	}
	wantFile(t, w.Run("exec", "--", "cat", "a"), map[int]string{1: "one", 15: "agent"})
}
