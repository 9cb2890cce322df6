package hook

import (
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/jsonedit"
)

// Timeout is how long an agent is told to wait for a hook. Most run the command after that, so a hook gives up first.
const Timeout = 31 * time.Minute

const copilotEditors = "create|edit|apply_patch"

func copilotHooks(gate, record string, reads bool) string {
	type handler struct {
		Type    string `json:"type"`
		Matcher string `json:"matcher,omitempty"`
		Bash    string `json:"bash"`
		Timeout int    `json:"timeoutSec"`
	}
	on := func(matcher, line string) handler { return handler{"command", matcher, line, int(Timeout.Seconds())} }
	starts := copilotEditors
	if reads {
		starts += "|view"
	}
	ends := []handler{on("bash|"+copilotEditors, record)}
	return jsonedit.Encode(map[string]any{"version": 1, "hooks": map[string][]handler{
		"userPromptSubmitted": {on("", record)},
		"preToolUse":          {on("bash", gate), on(starts, record)},
		"postToolUse":         ends,
		"postToolUseFailure":  ends,
	}}, "", "  ") + "\n"
}

// Translated puts an event of Copilot's into Gemini's words, and leaves another agent's as it is.
// One that cannot be read comes out empty, which blocks a command.
func Translated(agent string, stdin io.Reader) io.Reader {
	if agent != Copilot {
		return stdin
	}
	var sent struct {
		SessionID, Cwd, ToolName    string
		ToolArgs, ToolResult, Error json.RawMessage
	}
	err := json.NewDecoder(io.LimitReader(stdin, maxEvent)).Decode(&sent)
	_, _ = io.Copy(io.Discard, stdin)
	if err != nil {
		return strings.NewReader("")
	}
	name, tool, input := "BeforeTool", sent.ToolName, copilotArguments(sent.ToolArgs)
	switch {
	case tool == "":
		name = "BeforeAgent"
	case sent.ToolResult != nil || sent.Error != nil:
		name = "AfterTool"
	}
	switch tool {
	case "bash":
		tool = "run_shell_command"
	case "view":
		tool = "read_file"
	case "create", "edit":
		tool, input = "write_file", map[string]json.RawMessage{"file_path": input["path"]}
	}
	event := map[string]any{"hook_event_name": name, "session_id": sent.SessionID, "cwd": sent.Cwd, "tool_name": tool, "tool_input": input}
	return strings.NewReader(jsonedit.Encode(event, "", ""))
}

// copilotArguments reads an object, the text of one, or a patch, which it calls the command as Codex does.
func copilotArguments(sent json.RawMessage) (input map[string]json.RawMessage) {
	var text string
	if json.Unmarshal(sent, &text) != nil {
		text = string(sent)
	}
	if json.Unmarshal([]byte(text), &input) != nil && strings.HasPrefix(text, "*** Begin Patch") {
		return map[string]json.RawMessage{"command": sent}
	}
	return input
}

// CopilotsRefusal is the one way to give Copilot's model a reason: it is not shown a hook's stderr.
func CopilotsRefusal(reason string) string {
	return jsonedit.Encode(map[string]string{"permissionDecision": "deny", "permissionDecisionReason": reason}, "", "") + "\n"
}
