package risk

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

func environment(env []string) script.Vars {
	return func(name string) (script.Word, bool) {
		for _, entry := range slices.Backward(env) {
			if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
				return script.Literal(rest[1:]), true
			}
		}
		return script.Word{}, false
	}
}

func overlay(base script.Vars, inner script.Inner) script.Vars {
	return func(name string) (script.Word, bool) {
		if value, found := inner.Env[name]; found {
			return value, true
		}
		if base == nil || inner.CleanEnv || slices.Contains(inner.Unset, name) {
			return script.Word{}, false
		}
		return base(name)
	}
}

// uncertain is for where a variable that is not set here may still have a value.
func uncertain(base script.Vars) script.Vars {
	return func(name string) (script.Word, bool) {
		if value, found := base(name); found {
			return value, true
		}
		return script.Word{Text: "$" + name, Source: "$" + name, Unknown: "the value of " + name + " is not known"}, true
	}
}
