package hook

import (
	"os"
	"strings"
	"testing"
)

func TestAnEditIsNamedByItsFiles(t *testing.T) {
	const patch = `*** Begin Patch\n*** Add File: a b\n+*** Add File: text\n  *** Update File: /q/c \r\n*** Move to: x/../d\n*** Delete File: e\n*** End Patch`
	for _, c := range []struct{ agent, tool, input, label string }{
		{Claude, "Edit", `{"file_path": "/p/src/a.go", "FILE_PATH": "/decoy"}`, "Edit src/a.go"},
		{Claude, "NotebookEdit", `{"notebook_path": "/p/n.ipynb"}`, "Edit n.ipynb"},
		{Claude, "Write", `{"file_path": 1}`, "Write"},
		{Claude, "mcp__files__save", `{"file_path": "a"}`, "mcp__files__save"},
		{Gemini, "replace", `{"file_path": "../a"}`, "Edit /a"},
		{Codex, "apply_patch", `{"command": "` + patch + `"}`, "Edit a b, /q/c, d, e"},
	} {
		e, err := ReadEvent(c.agent, strings.NewReader(`{"cwd": "/p", "tool_name": "`+c.tool+`", "tool_input": `+c.input+`}`))
		if err != nil || e.Label("/p") != c.label {
			t.Errorf("%s %s: got %q, %v", c.tool, c.input, e.Label("/p"), err)
		}
	}
}

func TestOnlyTheUsersMessageIsAPrompt(t *testing.T) {
	for fields, want := range map[string]Moment{`"prompt": "go"`: Prompt, `"agent_id": "a"`: Other, `"prompt": "<task-notification>\n"`: Other} {
		e, err := ReadEvent(Claude, strings.NewReader(`{"hook_event_name": "UserPromptSubmit", `+fields+`}`))
		if err != nil || e.Moment != want {
			t.Errorf("%s: got %v, %v", fields, e.Moment, err)
		}
	}
}

func TestInstallCompletesAnInstallForTheShellAlone(t *testing.T) {
	for _, agent := range agents {
		u := newUser(t, agent)
		earlier, err := with(agent, []byte(savedForms[0]), u.entries(u.settings)[0])
		check(t, err)
		check(t, os.WriteFile(u.settings, earlier, 0o600))
		u.do(t, u.Install)
		if got := read(u.settings); strings.Count(got, " hook record ") != len(u.recorders()) || strings.Count(got, orBlock)+strings.Count(got, prefixName) != 1 {
			t.Errorf("%s: got %s", agent, got)
		}
		if u.do(t, u.Uninstall); read(u.settings) != savedForms[0] {
			t.Errorf("%s: uninstall left %s", agent, read(u.settings))
		}
	}
}
