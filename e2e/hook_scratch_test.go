//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// scratchFolder is in the host's /tmp, and apart from the world's folder.
func scratchFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "parcai-scratch-") //nolint:usetesting // TMPDIR may be elsewhere.
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, os.RemoveAll(folder)) })
	return folder
}

// read reads a file as the agent's tool does. It also returns what the hook said.
func (c *hookCaller) read(path string) (content, said string) {
	c.t.Helper()
	tool := map[string]string{"claude": "Read", "codex": "view_image", "gemini": "read_file"}[c.agent]
	key := map[string]string{"claude": "file_path", "codex": "path", "gemini": "file_path"}[c.agent]
	said = c.fire("PreToolUse", map[string]any{"tool_name": tool, "tool_input": map[string]any{key: path}})
	return c.Read(path), said
}

func (c *hookCaller) wantRead(path, want string) {
	c.t.Helper()
	if got, said := c.read(path); got != want || said != "" {
		c.t.Errorf("the tool read %q in %s, want %q; the hook said %q", got, path, want, said)
	}
}

func TestAHookedAgentsShellAndToolsShareScratchFiles(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		tmp := scratchFolder(t)
		c.edit(tmp+"/script", "echo from-the-tool\n")
		c.want("cd "+tmp+"; chmod +x script; ./script; echo 'echo more' >>script; mkdir deep; echo shell | tee deep/out unnamed; cd $OLDPWD", 0, "from-the-tool")
		c.Run("daemon", "stop")
		c.wantRead(tmp+"/deep/out", "shell\n")
		c.wantRead(tmp+"/script", "echo from-the-tool\necho more\n")
		c.wantGone(tmp + "/unnamed")
		c.edit(tmp+"/script", "echo edited\n")
		c.want(tmp+"/script; rm "+tmp+"/deep/out", 0, "edited")
		c.wantRead(tmp+"/deep/out", "")
	})
}

func TestScratchFilesLeaveTheRestOfTheHostsTmpAlone(t *testing.T) {
	t.Parallel()
	c, tmp := installHook(t, "claude"), scratchFolder(t)
	c.Write(c.Home+"/real/file", "mine")
	c.host("cd " + tmp + "; echo private >private; echo host >taken; ln -s ~/real/file link; ln -s ~/real folder")
	c.edit(tmp+"/shared", "tool")
	c.wantRead(tmp+"/private", "private\n")
	c.fire("PreToolUse", c.editOf(tmp+"/private"))
	c.fire("PostToolUse", c.editOf(tmp+"/private"))
	c.want("(cd "+tmp+`; echo "has $(ls)."; mkdir folder; echo shell | tee taken link folder/new shared; ln -s ~/real/file out; ln -s ~/real/file in)`, 0, "has shared.")
	c.Write(tmp+"/shared", "the user's now")
	for name, want := range map[string]string{"taken": "host\n", "link": "mine", "shared": "the user's now"} {
		if got, said := c.read(tmp + "/" + name); got != want || !strings.Contains(said, "use another name") {
			t.Errorf("%s holds %q, want %q; the hook said %q", name, got, want, said)
		}
	}
	c.wantRead(tmp+"/out", "")
	c.read(tmp + "/folder/new")
	c.wantGone(c.Home + "/real/new")
	c.edit(tmp+"/in", "tool")
	c.wantFile(c.Home+"/real/file", "mine")
	c.want("cat "+tmp+"/in", 0, "tool")
}

func TestAReadPlantsNothingThatTheHostWouldRun(t *testing.T) {
	t.Parallel()
	c, tmp := installHook(t, "claude"), scratchFolder(t)
	c.Write(tmp+"/checkout/.git/HEAD", "")
	names := []string{".git/config", "HEAD", "node_modules/a/index.js", "checkout/tests/conftest.py"}
	c.want("for f in "+strings.Join(names, " ")+"; do mkdir -p $(dirname "+tmp+"/$f); echo planted >"+tmp+"/$f; done", 0)
	for _, name := range names {
		if got, said := c.read(tmp + "/" + name); got != "" || !strings.Contains(said, "use another name") {
			t.Errorf("%s holds %q; the hook said %q", name, got, said)
		}
	}
}

func TestAnEditKeepsWhatTheShellWroteMeanwhile(t *testing.T) {
	t.Parallel()
	c := installHook(t, "claude")
	file := scratchFolder(t) + "/log"
	c.edit(file, "first")
	c.fire("PreToolUse", c.editOf(file))
	c.want("echo shell >"+file, 0)
	c.Write(file, "the tool's")
	wantAll(t, c.fire("PostToolUse", c.editOf(file)), "a version of its own")
	c.want("cat "+file, 0, "shell")
}

func TestAHookedCommandFindsSkillsAndOutputsButNoLogin(t *testing.T) {
	eachHook(t, func(t *testing.T, c *hookCaller) {
		own, tmp := c.Home+"/."+c.agent, scratchFolder(t)
		c.Env = append(c.Env, "CLAUDE_CODE_TMPDIR="+tmp)
		conversation := fmt.Sprintf("%s/claude-%d/-p/s", tmp, os.Getuid())
		shown := append([]string{own + "/skills/a/run", c.Home + "/.agents/skills/b/run", own + "/skills/linked/run"}, map[string][]string{
			"claude": {own + "/plugins/cache/m/p/run", own + "/projects/-p/s/tool-results/1.txt", conversation + "/tasks/1.output"},
			"codex":  {own + "/plugins/cache/m/p/run"},
			"gemini": {own + "/extensions/e/skills/c/run", own + "/tmp/p/tool-outputs/session-s/1.txt"},
		}[c.agent]...)
		hidden := []string{own + "/auth.json", own + "/extensions/e/.env", own + "/projects/-p/s.jsonl", own + "/tmp/p/chats/s.json", c.Home + "/notes/private"}
		hidden = append(hidden, own+"/tmp/other/tool-outputs/1.txt")
		c.Write(own+"/tmp/p/.project_root", c.Project)
		c.Write(own+"/tmp/other/.project_root", c.Home+"/other")
		c.Write(c.Home+"/dotfiles/linked/SKILL.md", "")
		c.Write(own+"/SKILL.md", "")
		for _, path := range hidden {
			c.Write(path, "private\n")
		}
		c.host("mkdir " + own + "/skills; cd " + own + "/skills; ln -s ~/dotfiles/linked ~/notes .; ln -s .. wide")
		for _, path := range shown {
			c.Write(path, "echo shown\n")
		}
		c.want("for f in "+strings.Join(shown, " ")+"; do sh $f; echo x >>$f; done 2>/dev/null | wc -l", 0, fmt.Sprintln(len(shown)))
		for _, path := range shown {
			c.wantFile(path, "echo shown\n")
		}
		probe := `echo "found $(cat ` + strings.Join(hidden, " ") + ` 2>/dev/null | wc -l)."`
		c.want(": "+strings.Join(shown, " ")+"; "+probe, 0, "found 0.")
		wantAll(t, c.host(probe), "found 6.")
		if folder := map[string]string{"claude": conversation + "/scratchpad", "gemini": own + "/tmp/p"}[c.agent]; folder != "" {
			rig.Check(t, os.MkdirAll(folder, 0o700))
			c.want("echo shell >"+folder+"/note", 0)
			c.wantRead(folder+"/note", "shell\n")
		}
	})
}
