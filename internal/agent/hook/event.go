package hook

import (
	"cmp"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// Dialect is an agent's names for the events and tools that the history has to hear of.
type Dialect struct {
	// Prompt comes with each message of the user's, and Before with each tool call.
	Prompt, Before string
	// After are the ends of a call.
	After []string
	// Shells, Editors and Servers match the tools that run commands, edit files and belong to MCP servers.
	Shells, Editors, Servers string
	// Reader is the tool that reads one file.
	Reader string
}

// DialectOf returns the names of an agent. Those with a plugin are put into Gemini's words.
func DialectOf(agent string) Dialect {
	switch agent {
	case Claude:
		return Dialect{"UserPromptSubmit", "PreToolUse", []string{"PostToolUse", "PostToolUseFailure"}, "Bash|Monitor", "Edit|Write|MultiEdit|NotebookEdit", "mcp__.*", "Read"}
	case Codex:
		return Dialect{"UserPromptSubmit", "PreToolUse", []string{"PostToolUse"}, "Bash", codexEditor, "mcp__.*", "view_image"}
	case Qwen:
		return Dialect{"UserPromptSubmit", "PreToolUse", []string{"PostToolUse", "PostToolUseFailure"}, "run_shell_command|monitor", "write_file|edit|notebook_edit", "mcp__.*", "read_file"}
	}
	return Dialect{"BeforeAgent", "BeforeTool", []string{"AfterTool"}, "run_shell_command", "write_file|replace", "mcp_.*", "read_file"}
}

// Matcher matches just these tools, and not TodoWrite for Write.
func Matcher(tools ...string) string { return "^(" + strings.Join(tools, "|") + ")$" }

// Moment says when a hook is called.
type Moment int

// The moments. Other is none that matters here.
const (
	Other Moment = iota
	Prompt
	Before
	After
)

// Event is what an agent tells a hook.
type Event struct {
	Moment                              Moment
	Conversation, Transcript, Cwd, Tool string
	// Call is the same before and after a tool call, and differs between calls that run at once.
	Call string
	// Overtakes, if set, is the start of the ids of calls that are over when this one begins.
	Overtakes string
	// Files are the absolute paths that an edit tool names.
	Files []string
	// Read is the one that a reading tool names.
	Read string
}

// maxEvent allows for an event after an edit, which has the file's whole text several times.
const maxEvent = 256 << 20

// ReadEvent reads a hook's input.
func ReadEvent(agent string, stdin io.Reader) (Event, error) {
	var sent struct {
		call
		Name     string `json:"hook_event_name"`
		ID       string `json:"tool_use_id"`
		Subagent string `json:"agent_id"`
		Prompt   string `json:"prompt"`
		Typed    string `json:"submitted_prompt"`
	}
	if err := json.NewDecoder(io.LimitReader(stdin, maxEvent)).Decode(&sent); err != nil {
		return Event{}, err
	}
	e := Event{Conversation: sent.Session, Transcript: sent.Transcript, Cwd: sent.Cwd, Tool: sent.Tool}
	dialect := DialectOf(agent)
	switch {
	case sent.Name == dialect.Prompt && agent == Qwen && sent.Typed == "": // It sends the results of tools as prompts too.
	// A subagent's task and the news of a background job come as prompts too, though the user wrote neither.
	case sent.Name == dialect.Prompt && sent.Subagent == "" && !strings.HasPrefix(sent.Prompt, "<task-notification>"):
		e.Moment = Prompt
	case sent.Name == dialect.Before:
		e.Moment = Before
	case slices.Contains(dialect.After, sent.Name):
		e.Moment = After
	}
	if slices.Contains(strings.Split(dialect.Editors, "|"), e.Tool) || e.Tool == codexEditor {
		e.Files = sent.editedFiles()
	}
	if e.Tool == dialect.Reader {
		e.Read = sent.absolute(cmp.Or(sent.text("file_path"), sent.text("path")))
	}
	// Gemini gives a call no id.
	e.Call = digest(e.Conversation, cmp.Or(sent.ID, digest(append([]string{e.Tool, sent.text("command")}, e.Files...)...)))
	if agent == Codex {
		// It tells of no end of a call that it refuses or leaves running, or of a patch that fails. But a patch runs alone.
		all := digest(e.Conversation, sent.Subagent) + "/"
		patches := all + codexEditor + "/"
		if e.Tool == codexEditor {
			e.Call, e.Overtakes = patches, all
		} else {
			e.Call, e.Overtakes = all+e.Call, patches
		}
	}
	return e, nil
}

// text returns one of a tool's arguments, or "" if it is no text.
func (c call) text(key string) (value string) {
	_ = json.Unmarshal(c.Input[key], &value)
	return value
}

// editedFiles takes ".." away before any link is followed, as the tools do.
func (c call) editedFiles() (files []string) {
	names := []string{c.text("file_path"), c.text("notebook_path")}
	if c.Tool == codexEditor {
		names = patchedFiles(c.text("command"))
	}
	for _, name := range names {
		if name != "" {
			files = append(files, c.absolute(name))
		}
	}
	return files
}

func (c call) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(c.Cwd, name)
}

// Label names a call that is no command, with its files as they are seen from a folder.
func (e Event) Label(folder string) string {
	if len(e.Files) == 0 {
		return e.Tool
	}
	var names []string
	for _, file := range e.Files {
		if inside, ok := relpath.Within(folder, file); ok {
			file = inside
		}
		names = append(names, file)
	}
	return "Edit " + strings.Join(names, ", ")
}
