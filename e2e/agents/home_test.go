//go:build agents && linux

package agents

import (
	"fmt"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestRunBringsPluginsAndServersAndResumes(t *testing.T) {
	t.Parallel()
	w, mock := rig.New(t), model.New(t)
	a := setUpAgent(t, w, "claude", mock)
	plugins := w.Home + "/.claude/plugins"
	market, installed := plugins+"/marketplaces/m", plugins+"/cache/m/p/1.0.0"
	w.Write(w.Home+"/.claude/settings.json", `{"enabledPlugins": {"p@m": true}, "enableAllProjectMcpServers": true}`)
	w.Write(plugins+"/known_marketplaces.json",
		fmt.Sprintf(`{"m": {"source": {"source": "github", "repo": "made/up"}, "installLocation": %q, "lastUpdated": "2026-01-01T00:00:00.000Z"}}`, market))
	w.Write(plugins+"/installed_plugins.json", fmt.Sprintf(`{"version": 2, "plugins": {"p@m": [{"scope": "user", "installPath": %q, "version": "1.0.0"}]}}`, installed))
	w.Write(market+"/.claude-plugin/marketplace.json", `{"name": "m", "owner": {"name": "me"}, "plugins": [{"name": "p", "source": "./p"}]}`)
	for _, root := range []string{market + "/p", installed} {
		w.Write(root+"/.claude-plugin/plugin.json", `{"name": "p", "version": "1.0.0"}`)
		w.Write(root+"/hooks/hooks.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/start.sh\""}]}]}}`)
		w.Write(root+"/start.sh", "echo started >by-plugin\n")
	}
	script := w.Home + "/code/server/start.sh"
	w.Write(script, `echo started >"by-$1"`)
	server := func(scope string) string {
		return fmt.Sprintf(`"mcpServers": {%[1]q: {"command": "sh", "args": [%[2]q, %[1]q]}}`, scope, script)
	}
	w.Write(w.Home+"/.claude.json", fmt.Sprintf(`{%s, "projects": {%q: {%s}}}`, server("user"), w.Project, server("local")))
	w.Write(".mcp.json", "{"+server("project")+"}")

	first := model.Shell("echo the-first-run")
	mock.Script(first)
	wantParts(t, "the notice", a.Finish(a.Inside()), "`--allow "+w.Home+"/code/server`", "by-plugin")
	w.Run("discard")

	// Only a conversation that goes on has the result of the first step, and so does not run it.
	mock.Script(model.Shell("echo begun-anew"), model.Shell("until [ -s by-user -a -s by-local -a -s by-project ]; do sleep 0.1; done"))
	a.Args = append(a.Args, "--continue")
	wantParts(t, "the review", a.Finish(a.Inside("--allow", w.Home+"/code/server")), "by-user", "by-local", "by-project")
	wantParts(t, "the resumed conversation", mock.Results()[0], "the-first-run")
}
