//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// fire runs the installed hooks that match an event, as the agent would, and returns what they print.
func (c *hookCaller) fire(name string, event map[string]any) (said string) {
	c.t.Helper()
	if c.agent == "gemini" {
		name = map[string]string{"UserPromptSubmit": "BeforeAgent", "PreToolUse": "BeforeTool", "PostToolUse": "AfterTool"}[name]
	}
	event["hook_event_name"], event["session_id"], event["cwd"] = name, "s", c.cwd
	text, err := json.Marshal(event)
	rig.Check(c.t, err)
	tool, _ := event["tool_name"].(string)
	for _, group := range c.hooks[name] {
		if regexp.MustCompile(group.Matcher).MatchString(tool) {
			out, status := outcomeOf(c.Command("sh", "-c", group.Hooks[0].Command), string(text))
			if status != 0 {
				c.t.Fatalf("the hook for %s ended with %d: %s", name, status, out)
			}
			said += out
		}
	}
	return said
}

func (c *hookCaller) prompt() {
	c.t.Helper()
	if said := c.fire("UserPromptSubmit", map[string]any{"prompt": "go"}); said != "" {
		c.t.Errorf("the prompt's hook said %q", said)
	}
}

func (c *hookCaller) editOf(path string) map[string]any {
	switch c.agent {
	case "codex":
		return map[string]any{"tool_name": "apply_patch", "tool_use_id": path, "tool_input": map[string]any{"command": "*** Begin Patch\n*** Add File: " + path + "\n+x\n*** End Patch\n"}}
	case "gemini":
		return map[string]any{"tool_name": "write_file", "tool_input": map[string]any{"file_path": path}}
	}
	return map[string]any{"tool_name": "Write", "tool_use_id": path, "tool_input": map[string]any{"file_path": path}}
}

// edit writes a file as the agent's edit tool does, and returns what the user is shown.
func (c *hookCaller) edit(path, content string) string {
	c.t.Helper()
	said := c.fire("PreToolUse", c.editOf(path))
	c.Write(path, content)
	return said + c.fire("PostToolUse", c.editOf(path))
}

func (c *hookCaller) wantGone(path string) {
	c.t.Helper()
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		c.t.Errorf("%s is still there: %v", path, err)
	}
}

func TestAHookedTurnIsUndoneWithItsEdits(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.Write("text", "1\n2\n3\n4\n5\n6\n7\n")
		c.prompt()
		c.edit("earlier", "stays")
		c.prompt()
		said := c.edit("text", "edited\n2\n3\n4\n5\n6\n7\n")
		c.Run("daemon", "stop")
		c.want("sed -i s/4/ran/ text; echo built >out", 0)
		said += c.edit("new/deep/file", "made") + c.edit("shared/file", "made") + c.edit(c.Outside+"/new/deep/notes", "made")
		if said != "" {
			t.Errorf("the user was shown %q", said)
		}
		c.Write("text", strings.Replace(c.Read("text"), "7", "mine", 1))
		c.Write("shared/mine", "mine")
		c.Run("undo", "--turn")
		for path, content := range map[string]string{"text": "1\n2\n3\n4\n5\n6\nmine\n", "earlier": "stays", "shared/mine": "mine"} {
			c.wantFile(path, content)
		}
		for _, path := range []string{c.Project + "/out", c.Project + "/new", c.Project + "/shared/file", c.Outside + "/new"} {
			c.wantGone(path)
		}
		c.want("cat text", 0, "1\n2\n3\n4\n5\n6\nmine\n")
		c.Run("undo", "--turn")
		c.wantGone(c.Project + "/earlier")
	})
}

func TestAHookedEditFollowsLinksButCopiesNothingProtected(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	c.Write("real/file", "before")
	c.Write(c.Home+"/.ssh/config", "a private host")
	c.host("ln -s real folder; ln -s folder/file link; ln -s ~/.ssh/config private")
	c.prompt()
	c.edit("link", "after")
	wantAll(t, c.edit("private", "another host"), "systemMessage", ".ssh/config is protected")
	c.WantSteps("Edit link")
	c.Run("undo", "--turn")
	c.wantFile("link", "before")
	c.wantFile("real/file", "before")
	c.wantFile("private", "another host")
}

func TestAnEditThatNeverEndsMakesNoStep(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	c.Write("file", "before")
	c.prompt()
	c.fire("PreToolUse", c.editOf("file"))
	c.Write("file", "mine")
	c.Run("daemon", "stop")
	c.edit("other", "made")
	c.WantSteps("Edit other")
	wantAll(t, c.fire("PostToolUse", c.editOf("file")), "systemMessage", "no undo will reverse this")
}

func TestAnEditGoesOnWithoutTheHistory(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		c.Write(c.State+"/run/parcaid.sock/in-the-way", "")
		c.prompt()
		wantAll(t, c.edit("file", "made"), "systemMessage", "no undo will reverse this")
		rig.Check(t, os.RemoveAll(c.State+"/run/parcaid.sock"))
		if said := c.fire("PreToolUse", map[string]any{"tool_name": "TodoWrite", "tool_input": 1}); said != "" {
			t.Errorf("another tool's call reached a hook, which said %q", said)
		}
	})
}
