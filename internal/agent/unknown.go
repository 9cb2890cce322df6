package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// MissingSettings says that a program without a preset is about to start without the user's
// settings. One that was set up for a local model would then send the project to a vendor.
// There is nothing to say if it is a shell or cannot start, or if granted shows the settings that were found.
func MissingSettings(env []string, home, cwd, argv0 string, granted []string) (notice problem.Notice, due bool) {
	if s := (installScan{cwd: cwd, path: environ.Get(env, "PATH")}); IsShell(argv0) || s.lookPath(argv0) == "" {
		return notice, false
	}
	name := filepath.Base(argv0)
	found := usualSettings(env, home, name)
	var flags []string
	for _, path := range found {
		if !slices.ContainsFunc(granted, func(grant string) bool {
			return relpath.Holds(grant, path) || relpath.Holds(grant, hostpath.Real(path))
		}) {
			flags = append(flags, "--rw "+shellword.QuoteIfNeeded(path))
		}
	}
	if len(found) > 0 && len(flags) == 0 {
		return notice, false
	}
	return problem.Notice{
		Message: fmt.Sprintf("%s has no preset, so it starts without your settings and login. "+
			"If they name a local model, it may call its vendor instead. Its commands are confined, but not judged", termsafe.Name(name)),
		Hint: fmt.Sprintf("to give it your settings, stop it and put `%s` before its name. "+
			"Its commands can then change those files; --allow prevents that, but many agents must write there",
			termsafe.Line(cmp.Or(strings.Join(flags, " "), "--rw FOLDER"))),
	}, true
}

// IsShell reports a program that `run` may start, but that has no vendor and no conversations.
func IsShell(argv0 string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh", "nu", "pwsh"}, filepath.Base(argv0))
}

var settingsTypes = []string{".json", ".jsonc", ".toml", ".yml", ".yaml", ".conf"}

// usualSettings returns what lies where programs keep settings, under a program's name.
func usualSettings(env []string, home, name string) (found []string) {
	config := cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	for _, place := range [][2]string{{home, "." + name}, {config, name}} {
		entries, _ := os.ReadDir(place[0])
		for _, entry := range entries {
			rest, named := strings.CutPrefix(strings.ToLower(entry.Name()), strings.ToLower(place[1]))
			if named && (rest == "" || rest == "rc" || rest[0] == '.' && slices.Contains(settingsTypes, filepath.Ext(rest))) {
				found = append(found, filepath.Join(place[0], entry.Name()))
			}
		}
	}
	return found
}
