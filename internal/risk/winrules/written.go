package winrules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
)

var drivePath = lazy.Regexp("[A-Za-z]:(\\\\[^\\\\\\s\"'$`]+)+")

// asWritten is what a Windows shell would run, had a POSIX shell not eaten the backslashes of its paths.
func asWritten(call script.Call) []script.Inner {
	if call.Dialect != script.Bash && call.Dialect != script.Zsh {
		return nil
	}
	call.Argv = slices.Clone(call.Argv)
	var sources []string
	eaten := false
	for i := 1; i < len(call.Argv); i++ {
		word := &call.Argv[i]
		sources = append(sources, word.Source)
		const mostPaths = 100
		for _, written := range drivePath().FindAllString(word.Source, mostPaths) {
			if bare := strings.ReplaceAll(written, `\`, ""); strings.Contains(word.Text, bare) {
				word.Text, word.Glob, eaten = strings.Replace(word.Text, bare, written, 1), "", true
			}
		}
	}
	switch text := strings.Join(sources, " "); {
	case !eaten:
		return nil
	case call.Program() != "cmd":
		return powerShell(call)
	case strings.HasPrefix(strings.ToLower(text), "/c ") && !strings.ContainsAny(text, "$`'{"):
		// The whole line is CMD's, with the quotes that keep a path with spaces together.
		return run(script.CMD, script.Literal("cmd "+text))
	}
	return cmd(call.Dialect, call.Argv[1:])
}
