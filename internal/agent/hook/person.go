package hook

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ReachesAPerson reports whether the dialog of the agent with this process would be answered by a person, and by nothing else.
func (r Route) ReachesAPerson(a Asking, pid int, getenv func(string) string) bool {
	args, err := argumentsOf(pid)
	if err != nil || r.Agent == Codex || !onTerminal(pid) || !mayShowDialogs(r.Agent, a.mode, args) {
		return false
	}
	return r.Agent != Claude || getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && !claudeMayAnswerItself(getenv, a.cwd)
}

// mayShowDialogs is false for a headless start, for settings that cannot be looked at, and for a mode that is not known to ask.
func mayShowDialogs(agent, mode string, args []string) bool {
	flags := []string{"-p", "--prompt"}
	if agent == Claude {
		flags = []string{"-p", "--print", "--permission-prompt-tool", "--sdk-url", "--settings", "--plugin-dir", "--agents"}
	}
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(flags, name) {
			return false
		}
	}
	return agent != Claude || slices.Contains([]string{"default", "acceptEdits", "plan", "bypassPermissions"}, mode)
}

// claudeMayAnswerItself looks for another's hook that could answer the dialog, and for the switch that turns parcai's off.
func claudeMayAnswerItself(getenv func(string) string, cwd string) bool {
	folders := []string{filepath.Dir(settingsPath(Claude, getenv)), "/etc/claude-code", "/Library/Application Support/ClaudeCode"}
	if project := cmp.Or(getenv("CLAUDE_PROJECT_DIR"), cwd); project != "" {
		folders = append(folders, filepath.Join(project, ".claude"))
	}
	for _, folder := range folders {
		for _, pattern := range []string{
			"*settings*.json", "managed-settings.d/*.json", "agents/*.md", "commands/*.md", "skills/*/SKILL.md",
			"plugins/cache/*/*/*/hooks/*.json", "plugins/cache/*/*/*/.claude-plugin/plugin.json",
		} {
			names, _ := fs.Glob(os.DirFS(folder), pattern)
			if slices.ContainsFunc(names, func(name string) bool { return meddles(filepath.Join(folder, name)) }) {
				return true
			}
		}
	}
	return false
}

func meddles(path string) bool {
	text, _ := os.ReadFile(path)
	if !bytes.Contains(text, []byte(claudeDialog)) && !bytes.Contains(text, []byte("disableAllHooks")) {
		return false
	}
	text = bytes.Join(bytes.Fields(Strip(Claude, text)), nil)
	return bytes.Contains(text, []byte(claudeDialog+`":`)) || bytes.Contains(text, []byte(claudeDialog+":")) || bytes.Contains(text, []byte(`"disableAllHooks":true`))
}
