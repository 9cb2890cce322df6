package hook

import (
	"bytes"
	"cmp"
	_ "embed"
	"path/filepath"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
)

// The agents whose hooks lie in a file of parcai's own, and Qwen Code, which cannot be routed from outside.
const (
	Copilot  = "copilot"
	Opencode = "opencode"
	Pi       = "pi"
	Qwen     = "qwen"
)

var (
	//go:embed plugins/bridge.js
	bridgeScript string
	//go:embed plugins/opencode.js
	opencodeScript string
	//go:embed plugins/pi.js
	piScript string
)

// PluginName returns where, in its folder, an agent finds parcai's plugin, or "" if it takes none.
func PluginName(agent string) string {
	return map[string]string{Copilot: "hooks/parcai.json", Opencode: "plugins/parcai.js", Pi: "extensions/parcai.js"}[agent]
}

// Plugin returns that file. It runs the shell line gate before each command, and record for the history.
// With reads, record also hears of the tool that reads a file.
func Plugin(agent, gate, record string, reads bool) string {
	if agent == Copilot {
		return copilotHooks(gate, record, reads)
	}
	return "// Written by parcai.\nconst lines = " + jsonedit.Encode(map[string]any{"gate": gate, "record": record, "reads": reads}, "", "") + ";\n" +
		bridgeScript + map[string]string{Opencode: opencodeScript, Pi: piScript}[agent]
}

// checkPlugin refuses a file in the plugin's place that parcai did not write.
func checkPlugin(agent string, content []byte) error {
	if content != nil && !bytes.Contains(content, []byte(" hook answer "+agent+" --state ")) {
		return problem.New("it is not parcai's").Hint("give it another name, and run this again")
	}
	return nil
}

// withPlugin makes an uninstall an install.
func (c Change) withPlugin() (Change, error) {
	gate := c.route.hookCommand(c.named)
	if !utf8.ValidString(gate) {
		return c, problem.New("JSON cannot hold %q, which is not UTF-8", gate).Hint("move parcaictl or PARCAI_HOME to another path")
	}
	c.After = []byte(Plugin(c.route.Agent, gate, c.route.words("record")+orGoOn, true))
	c.receipt = &receipt{Installed: digest(string(c.After)), Settings: c.named}
	return c, nil
}

// pluginPath is the plugin's place on the host.
func pluginPath(agent string, getenv func(string) string) string {
	var folder string
	switch home := getenv("HOME"); agent {
	case Copilot:
		folder = cmp.Or(getenv("COPILOT_HOME"), filepath.Join(home, ".copilot"))
	case Opencode:
		folder = filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
	case Pi:
		folder = cmp.Or(getenv("PI_CODING_AGENT_DIR"), filepath.Join(home, ".pi", "agent"))
	}
	return filepath.Join(folder, PluginName(agent))
}
