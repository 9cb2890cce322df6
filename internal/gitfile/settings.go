package gitfile

import (
	"slices"
	"strconv"
	"strings"
)

// Settings are in the order in which git reads them.
type Settings []Setting

// SettingNamed makes a setting from a name as `git config` spells it.
func SettingNamed(name, value string) Setting {
	section, rest, _ := strings.Cut(name, ".")
	last := strings.LastIndexByte(rest, '.')
	return Setting{Section: strings.ToLower(section), Subsection: rest[:max(last, 0)], Key: strings.ToLower(rest[last+1:]), Value: value}
}

// Lookup returns the value that counts for a name such as "gpg.ssh.program": the last.
func (all Settings) Lookup(name string) (string, bool) {
	wanted := SettingNamed(name, "")
	for _, s := range slices.Backward(all) {
		if s.Key == wanted.Key && s.Section == wanted.Section && s.Subsection == wanted.Subsection {
			return s.Value, true
		}
	}
	return "", false
}

// Get is Lookup, with "" for a name that is not set.
func (all Settings) Get(name string) string {
	value, _ := all.Lookup(name)
	return value
}

// IsTrue reads a value as git reads a boolean.
func IsTrue(value string) bool {
	number, _ := strconv.Atoi(value)
	return number != 0 || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(value))
}

// IsInclude reports a setting that names another file, with or without a condition.
func (s Setting) IsInclude() bool {
	return s.Key == "path" && (s.Section == "include" && s.Subsection == "" || s.Section == "includeif")
}

// Parameters spells settings for GIT_CONFIG_PARAMETERS, which is how `git -c` passes them on.
func (all Settings) Parameters() string {
	words := make([]string, len(all))
	for i, s := range all {
		words[i] = Quote(s.Name() + "=" + s.Value)
		if strings.Contains(s.Subsection, "=") {
			words[i] = Quote(s.Name()) + "=" + Quote(s.Value) // Git reads this form since 2.31.
		}
	}
	return strings.Join(words, " ")
}

// Quote makes text one word for a shell, in the only spelling that git's own reader takes.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(text) + "'"
}
