package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	maxStream  = 16 << 10
	maxNotices = 8 << 10
	// parcaiFailed is exec's status for the same.
	parcaiFailed = 125
)

type runInput struct {
	Command  string  `json:"command" jsonschema:"a shell script"`
	Cwd      string  `json:"cwd,omitempty" jsonschema:"where it starts: a folder in the project, relative to its root or absolute. Default: the root"`
	Timeout  float64 `json:"timeout,omitempty"`
	Intent   string  `json:"intent,omitempty" jsonschema:"what the command is for, in a sentence, for its reviewers and the log"`
	Risk     string  `json:"risk,omitempty" jsonschema:"your own view of the harm it could do. It can raise scrutiny, never lower it"`
	Escalate bool    `json:"escalate,omitempty" jsonschema:"ask to run it on the host, unconfined, where staged changes are not seen. It needs approval: use it only after the sandbox got in the way"`
}

type runResult struct {
	ExitCode int32  `json:"exit_code" jsonschema:"the command's own, or 128+n for a signal, 124 on timeout, 125 when parcai failed, 126 when refused"`
	Signal   string `json:"signal,omitempty" jsonschema:"the signal that ended it"`
	TimedOut bool   `json:"timed_out"`
	Refused  bool   `json:"refused" jsonschema:"it was not allowed to start"`
	Staged   bool   `json:"staged" jsonschema:"changes are waiting that the real project does not have"`
	Step     uint64 `json:"step,omitempty" jsonschema:"the step of the history that has what it changed. Absent: it changed nothing"`
	Stdout   output `json:"stdout"`
	Stderr   output `json:"stderr"`
	Notices  string `json:"notices" jsonschema:"parcai's own words: why it was refused, what was applied, what to do next"`
}

func (s *server) runTool() *mcp.Tool {
	input, err := jsonschema.For[runInput](nil)
	if err != nil {
		panic(err) // runInput holds only plain values
	}
	input.Properties["risk"].Enum = []any{"low", "medium", "high"}
	input.Properties["timeout"].Description = fmt.Sprintf("seconds until the command is ended. Default: %v", seconds(s.usualMs()))
	if longest := s.start.GetTimeoutMs(); longest > 0 {
		input.Properties["timeout"].Description += fmt.Sprintf(". At most %v", seconds(longest))
	}
	return &mcp.Tool{
		Name: "run", Title: "Run a command", InputSchema: input,
		Description: "Run a shell script in the project's sandbox, with empty input and no terminal. Each call has a new shell, " +
			"so cd and variables do not carry over; files do. A destructive command may wait for the user's approval, or be refused. " +
			fmt.Sprintf("Of stdout and stderr, the first and last %d KiB each are kept: send longer output to a file and read it in parts.", maxStream/2>>10),
		// Even a staged command can overwrite staged work, and the paths that the user opened.
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(!s.start.GetFlags().GetNoNetwork() || len(s.start.GetFlags().GetSockets()) > 0)},
	}
}

func (s *server) run(ctx context.Context, request *mcp.CallToolRequest, in runInput) (*mcp.CallToolResult, runResult, error) {
	start, err := s.request(in)
	if err != nil {
		return nil, runResult{}, err
	}
	progress := reportProgress(ctx, request)
	defer progress.stop()
	stdout, stderr, notices := &excerpt{limit: maxStream}, &excerpt{limit: maxStream}, &excerpt{limit: maxNotices}
	started := false
	exit, err := s.daemon.Exec(ctx, start, client.Streams{
		Stdout: stdout, Stderr: stderr,
		OnStarted: func() error { started = true; return nil },
		OnNotice: func(notice *parcaiv1.Notice) {
			writeNotices(notices, []*parcaiv1.Notice{notice})
			progress.say(notice.GetMessage())
		},
	})
	if err != nil {
		if !started {
			return nil, runResult{}, withNotices(err, notices)
		}
		exit = &parcaiv1.Exit{Code: parcaiFailed}
		fmt.Fprintf(notices, "%v\nthe command had started, so check what it did before you run it again\n", withHint(err))
	}
	if exit.GetRefused() || in.Escalate {
		status, _ := s.firstPage(ctx)
		exit.Staged = len(status.GetChanges()) > 0 // The daemon looks only after a command in the sandbox.
	}
	for _, line := range conclusion(exit) {
		fmt.Fprintln(notices, line)
	}
	result := runResult{
		ExitCode: exit.GetCode(), Signal: exit.GetSignal(), TimedOut: exit.GetTimedOut(), Refused: exit.GetRefused(), Staged: exit.GetStaged(),
		Step: exit.GetStep(), Stdout: stdout.output(), Stderr: stderr.output(), Notices: notices.output().Text,
	}
	// A command's own failure is an answer, not a fault of the tool.
	return &mcp.CallToolResult{IsError: err != nil || result.Refused || result.TimedOut, Content: asText(result.text())}, result, nil
}

// forTheModel rewords a hint about a flag or a command that is an argument or a tool here.
func forTheModel(hint string) string {
	switch {
	case strings.Contains(hint, "another --cwd"):
		return "give a cwd that exists, or none; the tool status shows a staged deletion"
	case strings.Contains(hint, "longer --timeout"):
		return "give a longer timeout, or start it in the background with its output in a file"
	case strings.Contains(hint, "`parcaictl history PATH`"):
		return "the tool history, given those paths, lists the later steps: undo them first if they are yours, or edit the files instead"
	case strings.Contains(hint, "undo --force"):
		return "give the tool undo only the step's other paths, or tell the user, who alone can force an undo"
	case strings.HasPrefix(hint, "`parcaictl history`"), strings.HasPrefix(hint, "`parcaictl show"):
		return "the tool history lists the steps, and show has what one did"
	}
	return hint
}

// conclusion says what the daemon's notices leave to the caller.
func conclusion(exit *parcaiv1.Exit) (lines []string) {
	if exit.GetRefused() {
		return []string{"Nothing was run. Correct or narrow the command. If it is right as it is, tell the user, " +
			"who alone can allow it; do not get the same effect another way."}
	}
	outcome := exit.GetOutcome()
	if outcome.GetStep() != nil {
		lines = append(lines, render.Done(outcome.GetStep()))
	}
	if outcome.GetLeftCount() > 0 {
		left := render.Left(outcome)
		lines = append(lines, worded(left.Message, left.Hint))
	} else if exit.GetStaged() {
		lines = append(lines, "changes are staged until the user applies them; the tools status and diff show them")
	}
	return lines
}

// text is for clients that do not read structured results.
func (r runResult) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "exit code %d", r.ExitCode)
	if r.Step != 0 {
		fmt.Fprintf(&text, "; its changes are step %d", r.Step)
	}
	for _, part := range [][2]string{{"stdout", r.Stdout.Text}, {"stderr", r.Stderr.Text}, {"parcai", r.Notices}} {
		if part[1] != "" {
			fmt.Fprintf(&text, "\n[%s]\n%s", part[0], strings.TrimSuffix(part[1], "\n"))
		}
	}
	return text.String()
}

func asText(text string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: text}} }
