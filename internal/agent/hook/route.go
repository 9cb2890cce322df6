package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
)

const (
	maxCall = 4 << 20
	// maxWrapped leaves the agent room within the 128 KiB that Linux allows an argument.
	maxWrapped = 120 << 10
)

// Route is the way from one agent into the sandbox. It is fixed at install, since
// agents hand their hooks and commands differing environments.
type Route struct {
	Agent string
	// Program is the path of parcaictl.
	Program string
	State   statedir.Dir
	InPlace bool
}

// words is the start of a command line for one of `parcaictl hook`'s inner commands.
func (r Route) words(verb string) string {
	line := quotePath(r.Program) + " hook " + verb + " " + r.Agent + " --state " + quotePath(string(r.State))
	if r.InPlace {
		line += " --in-place"
	}
	return line
}

// wrap returns a command line that runs command in the project's sandbox.
func (r Route) wrap(project, conversation, command string) string {
	head := r.words("exec") + " --project " + quotePath(project) + " --conversation " + r.Key(conversation) + " -- "
	if rest, found := strings.CutPrefix(command, head); found && isQuoted(rest) {
		return command
	}
	return head + quote(command)
}

// Answer reads a call of the pre-tool hook, and returns the reply that wraps its command.
func (r Route) Answer(stdin io.Reader) (string, error) {
	c, err := readCall(Translated(r.Agent, stdin), contractOf(r.Agent).tool)
	if err != nil {
		return "", problem.New("cannot read the agent's call, so its command is blocked: %w", err).
			Hint("tell the user: this version of %s may need a newer parcai", r.Agent)
	}
	pin, err := r.pinOfCall(c.Session, "", c.Transcript, c.Cwd)
	if err != nil {
		return "", err
	}
	wrapped := r.wrap(pin.Project, c.Session, *c.command)
	if len(wrapped) > maxWrapped {
		return "", problem.New("the command is longer than %d KiB, so it is blocked", maxWrapped>>10).Hint("write it to a file, and run that")
	}
	c.Input["command"] = json.RawMessage(jsonedit.Encode(wrapped, "", ""))
	if r.Agent == Copilot {
		return jsonedit.Encode(map[string]any{"modifiedArgs": c.Input}, "", "") + "\n", nil
	}
	output := map[string]any{"tool_input": c.Input}
	if r.Agent == Codex {
		output = map[string]any{"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": c.Input}
	}
	return jsonedit.Encode(map[string]any{"hookSpecificOutput": output}, "", "") + "\n", nil
}

// pinOfCall is Pin for what a hook is told.
func (r Route) pinOfCall(conversation, origin, transcript, cwd string) (_ Pin, err error) {
	if r.Agent == Codex {
		if cwd, err = startOfCodex(transcript); err != nil {
			return Pin{}, problem.New("cannot tell where Codex was started, so its command is blocked: %w", err).
				Hint("ask the user to start you again in the project's folder")
		}
	}
	return r.Pin(conversation, origin, cwd)
}

// call is what an agent sends its pre-tool hook.
type call struct {
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Cwd        string `json:"cwd"`
	Tool       string `json:"tool_name"`
	// A map, because a struct would also take a model's "COMMAND" for "command".
	Input map[string]json.RawMessage `json:"tool_input"`

	command *string
}

func readCall(stdin io.Reader, tool string) (c call, err error) {
	text, err := io.ReadAll(io.LimitReader(stdin, maxCall+1))
	if err != nil {
		return c, err
	}
	if len(text) > maxCall {
		return c, fmt.Errorf("it is longer than %d MiB", maxCall>>20)
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, err
	}
	switch {
	case c.Tool != tool:
		return c, fmt.Errorf("its tool is %q, not %q", c.Tool, tool)
	case !filepath.IsAbs(c.Cwd):
		return c, errors.New("its cwd is not an absolute path")
	case json.Unmarshal(c.Input["command"], &c.command) != nil || c.command == nil:
		return c, errors.New("its command is not a string")
	case strings.Contains(*c.command, "\x00"):
		return c, errors.New("its command holds a NUL byte")
	}
	return c, nil
}
