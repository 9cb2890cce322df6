package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestMisuse(t *testing.T) {
	s := newStage(t)
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{nil, 2, "name a command"},
		{[]string{"stauts"}, 2, "did you mean `parcaictl status`?"},
		{[]string{"daemon", "restart"}, 2, "unknown command"},
		{[]string{"mcp", "--yes"}, 2, "unknown flag: --yes"},
		{[]string{"status", "--nope"}, 2, "unknown flag: --nope\nhint: see `parcaictl status --help`"},
		{[]string{"discard", ""}, 2, "empty"},
		{[]string{"discard", "--session", ""}, 2, "empty"},
		{[]string{"apply", "--prefer", "mine"}, 2, "clone or host"},
		{[]string{"undo", "0"}, 2, "not a step"},
		{[]string{"init", "here"}, 2, "unexpected argument"},
		{[]string{"completion", "csh"}, 2, "name a shell"},
		{[]string{"exec"}, 125, "no command"},
		{[]string{"exec", "--nope", "true"}, 125, "unknown flag"},
		{[]string{"log", "-n", "-1"}, 2, "invalid argument"},
		{[]string{"exec", "--apply", "--discard", "true"}, 125, "exclude each other"},
		{[]string{"exec", "--deny", "", "true"}, 125, "empty"},
		{[]string{"exec", "-c", "ls", "x"}, 125, "after the script"},
		{[]string{"exec", "--shell", "zsh", "ls"}, 125, "no -c"},
		{[]string{"exec", "--json", "--timeout", "soon", "ls"}, 125, `"type":"error"`},
		{[]string{"shell", "ls"}, 125, "opens a shell"},
		{[]string{"shell", "--\x1b[2J"}, 125, `--\x1b[2J`},
	} {
		p := s.parcaictl(test.args...).begin()
		if p.expect(test.status, test.says); p.stdout.Len() > 0 {
			t.Errorf("%q printed %q on stdout", test.args, p.stdout.String())
		}
	}
}

func TestTimeoutFlag(t *testing.T) {
	for text, want := range map[string]timeoutFlag{"30": 30_000, "0.5": 500, "1m30s": 90_000, "1ns": 1, "0": 0} {
		if got := timeoutFlag(7); got.Set(text) != nil || got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
	for _, text := range []string{"", ".", "-1", "-1s", "NaN", "1e3", "99999999999999"} {
		if new(timeoutFlag).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestExitStatusSaysWhetherAllWasDone(t *testing.T) {
	conflict := &parcaiv1.Left{Path: []byte("f"), Reason: parcaiv1.LeftReason_LEFT_REASON_CONFLICT}
	s := (&stage{outcomes: []*parcaiv1.Outcome{
		{Step: &parcaiv1.Step{Count: 2}}, {Left: []*parcaiv1.Left{conflict}, LeftCount: 1}, {},
	}}).open(t)
	s.parcaictl("apply").begin().expect(0, "applied 2 changes")
	s.parcaictl("apply").begin().expect(1, "conflict  f")
	s.parcaictl("apply").begin().expect(0, "nothing to apply")
	s.parcaictl("undo").begin().expect(1, "nothing to undo")
}

func TestDaemonStatusAndStopStartNone(t *testing.T) {
	s := newStage(t)
	s.server.Stop()
	s.parcaictl("daemon", "status").begin().expect(1, "not running")
	s.parcaictl("daemon", "stop").begin().expect(0, "not running")
}

func TestInitNeverOverwrites(t *testing.T) {
	s := newStage(t)
	s.parcaictl("init").begin().expect(0, "wrote")
	if err := os.WriteFile(s.dir+"/.parcai.json", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.parcaictl("init").begin().expect(1, "already exists")
	if content, _ := os.ReadFile(s.dir + "/.parcai.json"); string(content) != "mine" {
		t.Errorf("the file now holds %q", content)
	}
}

func TestDiffIsRawInAPipe(t *testing.T) {
	p := newStage(t).parcaictl("diff").begin()
	if p.expect(0, ""); p.stdout.String() != "+new\x1b[2J\n" {
		t.Errorf("got %q", p.stdout.String())
	}
}

func TestHeldFilesOfAGitFolderShareAQuestion(t *testing.T) {
	status := &parcaiv1.StatusResponse{Project: []byte("/p"), Changes: []*parcaiv1.Change{
		{Path: []byte(".envrc"), Held: "x"},
		{Path: []byte(".git/config"), Held: "x", GitFolder: []byte(".git")},
		{Path: []byte(".git/hooks/a"), Held: "x", GitFolder: []byte(".git")},
		{Path: []byte(".parcai.json"), Held: "x", Conflict: true},
		{Path: []byte("plain")},
	}}
	if got := fmt.Sprintf("%s", heldGroups(status, nil, false)); got != "[[/p/.envrc] [/p/.git]]" {
		t.Errorf("got %s", got)
	}
}

func TestParcaictlLinksNoneOfTheDaemon(t *testing.T) {
	listed, err := exec.Command(testkit.Need(t, "go"), "list", "-deps", "github.com/parcai/parcai/cmd/parcaictl").Output()
	if err != nil || !strings.Contains(string(listed), "parcai/client\n") {
		t.Fatalf("go list: %v\n%s", err, listed)
	}
	for _, banned := range []string{
		"parcai/executor", "parcai/store", "parcai/server", "parcai/proxy", "internal/clone",
		"internal/risk", "internal/policy", "internal/plan", "bbolt", "go.uber.org/zap",
	} {
		if strings.Contains(string(listed), banned) {
			t.Errorf("parcaictl links %s", banned)
		}
	}
}
