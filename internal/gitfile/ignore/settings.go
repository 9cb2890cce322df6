package ignore

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

// Settings is what a repository ignores apart from its folders' own rules.
type Settings struct {
	// Excludes is the content of core.excludesFile, and then of info/exclude.
	Excludes   [][]byte
	IgnoreCase bool
}

// ReadSettings reads those of a work tree and of its user.
func ReadSettings(workTree string, git gitfile.Layout, getenv func(string) string) Settings {
	const maxSize = 16 << 20
	home := getenv("HOME")
	own := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), home+"/.config"), "git")
	global := []string{own + "/config", home + "/.gitconfig"}
	if only := getenv("GIT_CONFIG_GLOBAL"); only != "" {
		global = []string{only}
	}
	r := configReader{home: home, excludesFile: own + "/ignore"}
	system := cmp.Or(getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")
	for _, name := range slices.Concat([]string{system}, global, []string{git.CommonDir + "/config", git.GitDir + "/config.worktree"}) {
		r.read(name, false)
	}
	settings := Settings{IgnoreCase: r.ignoreCase}
	for _, name := range []string{r.resolve(workTree, r.excludesFile), git.CommonDir + "/info/exclude"} {
		text, _ := wholefile.Read(name, maxSize) // Git too goes on without it.
		settings.Excludes = append(settings.Excludes, text)
	}
	return settings
}

type configReader struct {
	home, excludesFile string
	ignoreCase         bool
	filesRead          int
}

// read takes in a file. A condition is not worked out, so where one may choose the file of excludes, none counts.
func (r *configReader) read(name string, conditional bool) {
	const maxFiles = 64
	r.filesRead++
	for _, s := range gitfile.ReadConfig(name) {
		switch {
		case s.Key == "path" && (s.Section == "include" || s.Section == "includeif") && r.filesRead < maxFiles:
			r.read(r.resolve(filepath.Dir(name), s.Value), conditional || s.Section == "includeif")
		case s.Name() == "core.excludesfile" && conditional:
			r.excludesFile = ""
		case s.Name() == "core.excludesfile":
			r.excludesFile = s.Value
		case s.Name() == "core.ignorecase" && !conditional:
			r.ignoreCase = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(s.Value))
		}
	}
}

func (r *configReader) resolve(folder, name string) string {
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(r.home, inHome)
	}
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}
