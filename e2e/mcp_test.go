//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// mcpClient is the SDK's own client, on `parcaictl mcp`.
type mcpClient struct {
	t *testing.T
	*mcp.ClientSession
}

type toolArgs = map[string]any

type toolOutput struct {
	Text     string
	Bytes    int
	CutBytes int `json:"cut_bytes"`
}

type toolResult struct {
	failed                bool
	text                  string
	Notices               string
	ExitCode              int  `json:"exit_code"`
	TimedOut              bool `json:"timed_out"`
	Refused, Staged       bool
	Stdout, Stderr, Patch toolOutput
	Changes               []struct{ Path, Kind, Held string }
	Step, Reversed        int
	More                  bool
	Steps                 []struct {
		Step        int
		Kind, Cause string
		Paths       []string
		Added       int `json:"lines_added"`
		Removed     int `json:"lines_removed"`
		UndoneBy    int `json:"undone_by"`
	}
}

func serveMCP(t *testing.T, w *rig.World, flags ...string) mcpClient {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: w.Ctl(append([]string{"mcp"}, flags...)...)}, nil)
	rig.Check(t, err)
	t.Cleanup(func() { session.Close() })
	return mcpClient{t, session}
}

// begin makes a call beside the test.
func (c mcpClient) begin(ctx context.Context, tool string, args toolArgs) (wait func() toolResult) {
	var answer *mcp.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
		done <- err
	}()
	return func() toolResult {
		c.t.Helper()
		rig.Check(c.t, <-done)
		result := toolResult{failed: answer.IsError, text: answer.Content[0].(*mcp.TextContent).Text}
		structured, err := json.Marshal(answer.StructuredContent)
		rig.Check(c.t, err)
		rig.Check(c.t, json.Unmarshal(structured, &result))
		return result
	}
}

func (c mcpClient) call(tool string, args toolArgs) toolResult {
	c.t.Helper()
	return c.begin(c.t.Context(), tool, args)()
}

func (c mcpClient) run(script string) toolResult {
	c.t.Helper()
	return c.call("run", toolArgs{"command": script})
}

func (c mcpClient) want(holds bool, got toolResult) {
	c.t.Helper()
	if !holds {
		c.t.Fatalf("unexpected result: %+v", got)
	}
}

func TestMCPStagesAndShows(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := serveMCP(t, w)
	r := c.run(`mkdir sub; echo one >sub/a; echo two >b; cat; printf 'x\377'; echo oops >&2; exit 3`)
	c.want(!r.failed && r.ExitCode == 3 && r.Stdout.Text == `x\xff` && r.Stderr.Text == "oops\n" && r.Staged && w.Read("b") == "", r)
	r = c.call("run", toolArgs{"command": "cat a", "cwd": "sub"})
	c.want(r.Stdout.Text == "one\n", r)
	r = c.call("status", nil)
	c.want(len(r.Changes) == 2 && r.Changes[0].Path == "b" && r.Changes[0].Kind == "added", r)
	r = c.call("diff", toolArgs{"paths": []string{"sub"}})
	c.want(strings.Contains(r.Patch.Text, "+one") && !strings.Contains(r.text, "+two"), r)

	r = c.run("echo first; head -c 20000000 /dev/zero | tr '\\0' x; echo last")
	c.want(strings.HasPrefix(r.Stdout.Text, "first\n") && strings.HasSuffix(r.Stdout.Text, "last\n") &&
		r.Stdout.Bytes == 20_000_011 && r.Stdout.CutBytes == r.Stdout.Bytes-16<<10 && len(r.text) < 17<<10, r)

	w.Run("daemon", "stop")
	r = c.run("cat b")
	c.want(r.Stdout.Text == "two\n", r)
}

func TestMCPPassesOverWhatGitIgnores(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(".gitignore", "dist\n")
	w.Run("exec", "--apply", "--", "git", "init", "-q")
	w.Run("apply", "--include-held")
	c := serveMCP(t, w)
	c.run("mkdir dist; echo built >dist/a; echo source >b")
	r := c.call("status", nil)
	c.want(len(r.Changes) == 1 && strings.Contains(r.text, "1 change in dist/"), r)
	r = c.call("status", toolArgs{"all": true})
	c.want(len(r.Changes) == 2, r)
	r = c.call("diff", nil)
	c.want(strings.Contains(r.Patch.Text, "+source") && !strings.Contains(r.text, "+built") && strings.Contains(r.Notices, "leaves out 1 change"), r)
	r = c.call("diff", toolArgs{"all": true, "stat": true})
	c.want(strings.Contains(r.Patch.Text, " dist/a | 1 +") && strings.Contains(r.Patch.Text, "2 files changed"), r)
}

func TestMCPListsShowsUndoesAndRedoes(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := serveMCP(t, w)
	first, second := c.run("seq 9 >a; echo b >b"), c.run("sed -i s/9/nine/ a")
	third := c.run("sed -i s/1/one/ a; rm b")
	c.want(first.Step > 0 && third.Step > second.Step && strings.Contains(third.text, fmt.Sprint("step ", third.Step)), third)
	has := func(want string) {
		t.Helper()
		r := c.run("echo $(sed -n '1p;$p' a; ls)")
		c.want(r.Stdout.Text == want+"\n" && r.Step == 0, r)
	}
	r := c.call("history", toolArgs{"limit": 2})
	c.want(len(r.Steps) == 2 && r.More && r.Steps[0].Added == 1 && r.Steps[0].Removed == 2 && r.Steps[1].Cause == "sed -i s/9/nine/ a", r)
	r = c.call("history", toolArgs{"paths": []string{"b"}})
	c.want(len(r.Steps) == 2 && !r.More && r.Steps[1].Step == first.Step, r)
	r = c.call("show", toolArgs{"step": second.Step})
	c.want(r.Step == second.Step && strings.Contains(r.text, "+nine") && !strings.Contains(r.Patch.Text, "+one"), r)

	undone := c.call("undo", toolArgs{"step": second.Step})
	c.want(undone.Reversed == second.Step, undone)
	has("one 9 a")
	r = c.call("history", nil)
	c.want(r.Steps[0].Kind == "undo" && r.Steps[2].UndoneBy == undone.Step, r)
	c.call("undo", toolArgs{"step": third.Step, "paths": []string{"b"}})
	has("one 9 a b")
	c.call("redo", nil)
	has("one 9 a")
	c.call("redo", nil)
	has("one nine a")

	for says, args := range map[string]toolArgs{
		"the tool history, given those paths": {"step": first.Step}, "force": {"step": first.Step, "force": true},
		"no step 0": {"step": 0}, "no step 99": {"step": 99}, "step": {},
	} {
		r = c.call("undo", args)
		c.want(r.failed && strings.Contains(r.text, says) && !strings.Contains(r.text, "--force"), r)
	}
	w.Run("undo", fmt.Sprint(second.Step))
	r = c.call("redo", nil)
	c.want(r.failed && strings.Contains(r.text, "left to redo"), r)
	has("one 9 a")
}

func TestMCPUndoesNothingRealAndNoDecisionOfTheUsers(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("a", "old\n")
	c := serveMCP(t, w)
	refusesNewest := func(says string) {
		t.Helper()
		r := c.call("history", nil)
		r = c.call("undo", toolArgs{"step": r.Steps[0].Step})
		c.want(r.failed && strings.Contains(r.text, says), r)
	}
	ran := c.run("echo new >a")
	w.Run("apply")
	refusesNewest("user's apply")
	r := c.call("undo", toolArgs{"step": ran.Step})
	c.want(!r.failed && w.Read("a") == "new\n" && c.run("cat a").Stdout.Text == "old\n", r)
	w.Run("discard")
	refusesNewest("user's discard")
	w.Run("checkpoint")
	refusesNewest("user's checkpoint")

	w.Run("exec", "--in-place", "-c", "rm a")
	refusesNewest("only staged work")
	c.want(w.Read("a") == "", r)
	w.Run("undo", fmt.Sprint(c.call("history", nil).Steps[0].Step))
	refusesNewest("only staged work")
	c.want(w.Read("a") == "new\n", r)
}

func TestMCPKeepsDeniedPathsAndSecretsOutOfTheHistory(t *testing.T) {
	t.Parallel()
	const secret = "k7Qw2zR9vLx4Tn8bYp3Hs6Jd"
	w := rig.New(t)
	w.Write(".env", "API_TOKEN="+secret+"\n")
	w.Write("private", "hidden words\n")
	open := serveMCP(t, w)
	step := toolArgs{"step": open.run("echo more | tee -a p* open; echo MORE=1 >>.env").Step}
	r := open.call("show", step)
	open.want(strings.Contains(r.text, "hidden words") && strings.Contains(r.text, "API_TOKEN=") && !strings.Contains(r.text, secret), r)

	c := serveMCP(t, w, "--deny", "private")
	for _, r := range []toolResult{c.call("history", nil), c.call("show", step)} {
		c.want(!r.failed && strings.Contains(r.text, "open") && !strings.Contains(r.text, "private") && !strings.Contains(r.text, "hidden"), r)
	}
	r = c.call("undo", step)
	c.want(r.failed && strings.Contains(r.text, "denied"), r)
	r = c.call("undo", toolArgs{"step": step["step"], "paths": []string{"open"}})
	c.want(!r.failed, r)
	r = open.call("undo", step)
	open.want(!r.failed && len(open.call("status", nil).Changes) == 0, r)

	// What was staged in clear must not come back so.
	masked := serveMCP(t, w, "--secrets")
	masked.run("true")
	masked.call("undo", toolArgs{"step": r.Step})
	r = masked.run("cat .env")
	masked.want(strings.Contains(r.text, "API_TOKEN=") && !strings.Contains(r.text, secret), r)
}

func TestMCPAppliesAllButHeldFiles(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := serveMCP(t, w, "--apply")
	r := c.run("echo x | tee plain .envrc")
	c.want(w.Read("plain") == "x\n" && w.Read(".envrc") == "" && strings.Contains(r.text, "left 1 change staged"), r)
}

func TestMCPArgumentsWidenNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("private", "hidden words")
	open := serveMCP(t, w, "--session", "open")
	r := open.run("cat private")
	open.want(r.Stdout.Text == "hidden words", r)

	c := serveMCP(t, w, "--deny", "private", "--timeout", "20")
	r = c.run("cat private")
	c.want(!r.failed && !strings.Contains(r.text, "hidden words"), r)
	for says, args := range map[string]toolArgs{
		"outside the project": {"cwd": w.Outside}, "--deny": {"escalate": true}, "20 seconds": {"timeout": 21},
		"yes": {"yes": true}, "risk": {"risk": "none"},
	} {
		args["command"] = "touch ran"
		r = c.call("run", args)
		c.want(r.failed && strings.Contains(r.text, says), r)
	}
	r = c.call("status", nil)
	c.want(len(r.Changes) == 0 && w.Read("ran") == "", r)
}

func TestMCPPinsTheProject(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("inner/.parcai.json", "{}")
	c := serveMCP(t, w)
	rig.Check(t, os.Mkdir(filepath.Join(w.Project, "inner/.git"), 0o700))
	c.call("run", toolArgs{"command": "touch a", "cwd": "inner"})
	r := c.call("status", nil)
	c.want(len(r.Changes) == 1 && r.Changes[0].Path == "inner/a", r)
}

func TestMCPShowsNoMaskedSecret(t *testing.T) {
	t.Parallel()
	const secret = "k7Qw2zR9vLx4Tn8bYp3Hs6Jd"
	w := rig.New(t)
	w.Write(".env", "API_TOKEN="+secret+"\n")
	c := serveMCP(t, w, "--secrets")
	for _, script := range []string{"cat .env; echo MORE=1 >>.env", "cat .env; rm .env"} {
		for _, r := range []toolResult{c.run(script), c.call("diff", nil)} {
			c.want(strings.Contains(r.text, "API_TOKEN=") && !strings.Contains(r.text, secret), r)
		}
	}
}

func TestMCPShowsNothingThatOthersStagedPastItsFlags(t *testing.T) {
	t.Parallel()
	const secret = "k7Qw2zR9vLx4Tn8bYp3Hs6Jd"
	w := rig.New(t)
	// By default, an app's own signing key stays real.
	w.Write(".env", "JWT_SECRET="+secret+"\n")
	w.Run("exec", "-c", "echo MORE=1 >>.env; echo plain >open")
	c := serveMCP(t, w)
	r := c.call("diff", nil)
	c.want(strings.Contains(r.text, secret), r)
	for _, flags := range [][]string{{"--secrets"}, {"--deny", ".env"}} {
		c = serveMCP(t, w, flags...)
		r = c.call("diff", nil)
		c.want(r.failed && !strings.Contains(r.text, secret), r)
	}
	r = c.call("diff", toolArgs{"paths": []string{"open"}})
	c.want(strings.Contains(r.text, "+plain"), r)
}

func TestMCPShowsHeldChangesOutsideTheProject(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("notes", "mine\n")
	c := serveMCP(t, w, "--apply")
	r := c.run("mkdir ../archive && mv notes ../archive/")
	c.want(!r.failed && r.Staged && strings.Contains(r.Notices, "../archive") && w.Read("notes") == "mine\n", r)
	r = c.call("status", toolArgs{"paths": []string{"../archive/notes"}})
	c.want(len(r.Changes) == 2 && r.Changes[1].Path == "../archive/notes" && r.Changes[1].Held != "", r)
	r = c.call("diff", toolArgs{"paths": []string{r.Changes[1].Path}})
	c.want(strings.Contains(r.Patch.Text, "+mine"), r)
	// Writing over a file of the host's is no way to read it.
	w.Write("../private", "hidden words\n")
	c.run("echo guess >../private")
	r = c.call("diff", nil)
	c.want(strings.Contains(r.text, "+guess") && !strings.Contains(r.text, "hidden words"), r)
	r = c.run("echo next >next")
	c.want(!r.failed && w.Read("next") == "next\n", r)
}

func TestMCPLeavesPromptsToWatchers(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := serveMCP(t, w, "--env", "OUTSIDE="+w.Outside)
	r := c.run(dubious + "echo ran")
	c.want(r.failed && r.Refused && r.ExitCode == 126 && r.Stdout.Text == "" && strings.Contains(r.text, "parcaictl watch"), r)

	watching, proof := watch(t, w), filepath.Join(w.Outside, "proof")
	for _, step := range []struct{ answer, written string }{{"deny", ""}, {"approve", "host\n"}} {
		wait := c.begin(t.Context(), "run", toolArgs{"command": "echo host >" + proof, "escalate": true, "intent": "a test"})
		w.Run(step.answer, watching.next().ID)
		r = wait()
		c.want(r.Refused == (step.written == "") && w.Read(proof) == step.written, r)
	}
}

func TestMCPEndsCommands(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := serveMCP(t, w)
	running := func(count int) {
		t.Helper()
		rig.Eventually(t, "the number of commands", func() bool { return w.Daemon().Commands == count })
	}
	r := c.call("run", toolArgs{"command": "sleep 600", "timeout": 0.5})
	c.want(r.failed && r.TimedOut && r.ExitCode == 124, r)

	ctx, cancel := context.WithCancel(t.Context())
	c.begin(ctx, "run", toolArgs{"command": "sleep 600"})
	running(1)
	r = c.run("echo beside")
	c.want(r.Stdout.Text == "beside\n", r)
	cancel()
	running(0)

	wait := c.begin(t.Context(), "run", toolArgs{"command": "echo early; touch begun; sleep 600"})
	rig.Eventually(t, "the command's start", func() bool { return len(c.call("status", nil).Changes) == 1 })
	rig.Check(t, syscall.Kill(w.Daemon().PID, syscall.SIGKILL))
	r = wait()
	c.want(r.failed && r.ExitCode == 125 && r.Stdout.Text == "early\n" && strings.Contains(r.text, "had started"), r)
	r = c.run("ls")
	c.want(r.Stdout.Text == "begun\n", r)
}

func TestMCPAnswersEveryLine(t *testing.T) {
	t.Parallel()
	server := rig.New(t).Ctl("mcp")
	server.Stdin = strings.NewReader("oops\n{}\n" + `{"jsonrpc":"2.0","id":7,"method":"ping"}`)
	wantAll(t, started(t, server)().stdout, "-32700", "-32600", `"id":7,"result"`)
}

func TestMCPWordsFailuresForTheModel(t *testing.T) {
	t.Parallel()
	c := serveMCP(t, rig.New(t))
	c.run("touch made")
	r := c.call("run", toolArgs{"command": "true", "escalate": true})
	c.want(r.Refused && r.Staged, r)
	r = c.call("run", toolArgs{"command": "true", "cwd": "typo"})
	c.want(r.failed && strings.Contains(r.text, "give a cwd") && !strings.Contains(r.text, "--allow"), r)
	r = c.call("run", toolArgs{"command": "sleep 600", "timeout": 0.2})
	c.want(r.TimedOut && strings.Count(r.text, " after ") == 1 && strings.Count(r.text, "hint:") == 1, r)
	c.want(strings.Contains(r.text, "give a longer timeout"), r)
}
