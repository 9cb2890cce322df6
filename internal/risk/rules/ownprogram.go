package rules

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// isOwnProgram reports whether a program is what the project builds, which an agent runs to try it.
func isOwnProgram(call script.Call, args arguments) bool {
	name, written := family(call), call.Argv[0].Text
	if known(name) || namesServer(call, args) || strings.Contains(written, "node_modules/") {
		return false
	}
	if strings.Contains(written, "/") && !path.IsAbs(written) || strings.Contains(name, ".") {
		return true
	}
	text := func(file string) (string, bool) {
		content, found := call.Read(script.Literal(file))
		return content.Text, found && !content.Cut
	}
	for _, file := range []string{name + "/__main__.py", "src/" + name + "/__main__.py", name + ".py", "cmd/" + name + "/main.go"} {
		if _, found := text(file); found {
			return true
		}
	}
	var node struct{ Bin map[string]string }
	if manifest, _ := text("package.json"); json.Unmarshal([]byte(manifest), &node) == nil && node.Bin[name] != "" {
		return true
	}
	return slices.ContainsFunc([]string{"pyproject.toml", "Cargo.toml"}, func(file string) bool {
		manifest, _ := text(file)
		return declares(manifest, name)
	})
}

// declares reports whether a manifest in TOML has a name as its own, or as that of an entry point.
func declares(manifest, name string) bool {
	for line := range strings.Lines(manifest) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.Trim(key, " \t\""), strings.Trim(value, " \t\n\"'")
		if key == "name" && value == name || key == name && strings.Contains(value, ":") && !strings.Contains(value, "{") {
			return true
		}
	}
	return false
}
