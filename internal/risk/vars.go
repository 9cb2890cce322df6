package risk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/sys/environ"
)

func environment(env []string) script.Vars {
	return func(name string) (script.Word, bool) {
		value, found := environ.Lookup(env, name)
		return script.Literal(value), found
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
		return script.Unknown("$"+name, "the value of "+name+" is not known"), true
	}
}

// withWindows gives the variables that Windows always sets their usual meaning, where they are missing.
func withWindows(base script.Vars, home string) script.Vars {
	profile := cmp.Or(home, `C:\Users\user`)
	usual := map[string]string{
		"USERPROFILE":       profile,
		"HOMEPATH":          `\Users\` + path.Base(slashed(profile)),
		"APPDATA":           profile + `\AppData\Roaming`,
		"LOCALAPPDATA":      profile + `\AppData\Local`,
		"TEMP":              profile + `\AppData\Local\Temp`,
		"TMP":               profile + `\AppData\Local\Temp`,
		"SYSTEMROOT":        `C:\Windows`,
		"WINDIR":            `C:\Windows`,
		"SYSTEMDRIVE":       "C:",
		"HOMEDRIVE":         "C:",
		"PROGRAMFILES":      `C:\Program Files`,
		"PROGRAMFILES(X86)": `C:\Program Files (x86)`,
		"PROGRAMDATA":       `C:\ProgramData`,
	}
	return func(name string) (script.Word, bool) {
		upper := strings.ToUpper(name)
		for _, spelling := range []string{name, upper} {
			if value, found := base(spelling); found {
				return value, true
			}
		}
		value, found := usual[upper]
		return script.Literal(value), found
	}
}
