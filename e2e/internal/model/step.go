package model

import "strings"

// Step is one thing that the model has the agent do, in each API's terms.
type Step struct {
	anthropic, openAI, gemini []call
	// chat is by the agent, whose name is its model's too.
	chat map[string][]call
	// errand is the script of the subagent that the step starts.
	errand []Step
}

type call struct {
	id, tool string
	// input is an object, or text for one of OpenAI's custom tools.
	input any
}

func one(tool string, input any) []call { return []call{{tool: tool, input: input}} }

// Shell runs a command with the agent's shell tool.
func Shell(command string) Step {
	return Step{
		anthropic: one("Bash", object{"command": command}),
		// Codex reports on a command that still runs once this time is up.
		openAI: one("exec_command", object{"cmd": command, "yield_time_ms": 30000}),
		gemini: one("run_shell_command", object{"command": command}),
		chat: map[string][]call{
			"qwen": one("run_shell_command", object{"command": command, "is_background": false}),
			// Copilot too reports on one that still runs.
			"copilot":  one("bash", object{"command": command, "description": "A step", "initial_wait": 120}),
			"opencode": one("bash", object{"command": command, "description": "A step"}),
			"pi":       one("bash", object{"command": command}),
		},
	}
}

// Write makes a new file of whole lines with the agent's own edit tool. The path is absolute.
func Write(path, content string) Step {
	input := object{"file_path": path, "content": content}
	return Step{
		anthropic: one("Write", input),
		openAI:    patch("*** Add File: " + path + "\n" + marked("+", content)),
		gemini:    one("write_file", input),
		chat: map[string][]call{
			"qwen":     one("write_file", input),
			"copilot":  one("create", object{"path": path, "file_text": content}),
			"opencode": one("write", object{"filePath": path, "content": content}),
			"pi":       one("write", object{"path": path, "content": content}),
		},
	}
}

// Edit replaces whole lines of a file with the agent's own edit tool. The path is absolute.
func Edit(path, before, after string) Step {
	return Step{
		// Claude Code edits only what it has read.
		anthropic: append(one("Read", object{"file_path": path}),
			one("Edit", object{"file_path": path, "old_string": before, "new_string": after})...),
		openAI: patch("*** Update File: " + path + "\n@@\n" + marked("-", before) + marked("+", after)),
		gemini: one("replace", object{"file_path": path, "old_string": before, "new_string": after, "instruction": "Replace the text."}),
	}
}

// Tool calls any tool that the agent under test has.
func Tool(name string, input map[string]any) Step {
	calls := one(name, input)
	return Step{anthropic: calls, openAI: calls, gemini: calls, chat: map[string][]call{"copilot": calls, "opencode": calls, "pi": calls, "qwen": calls}}
}

// errandPrompt opens a subagent's conversation.
const errandPrompt = "Do the scripted errand."

// InWorktree has Claude Code start a subagent in a worktree of its own, and wait for
// it. A script may have one such step.
func InWorktree(errand ...Step) Step {
	input := object{"description": "An errand", "prompt": errandPrompt, "isolation": "worktree", "run_in_background": false}
	return Step{anthropic: one("Agent", input), errand: errand}
}

func patch(body string) []call {
	return one("apply_patch", "*** Begin Patch\n"+body+"*** End Patch\n")
}

func marked(mark, lines string) string {
	return mark + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n"+mark) + "\n"
}
