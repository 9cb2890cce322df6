package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/environ"
)

// listSeparator parts the folders of a variable such as PATH.
const listSeparator = string(filepath.ListSeparator)

// isPlaceVariable reports a variable for a place that tools would fail on, if it were
// out of their reach. Without the variable they fall back on the private home.
func isPlaceVariable(name string) bool {
	if slices.ContainsFunc(xdgFolders, func(xdg movable) bool { return xdg.variable == name }) {
		return true
	}
	at := slices.IndexFunc(toolchains, func(tool toolchain) bool { return tool.variable == name })
	// A certificate file that is missing should be an error, not a silent default.
	return at >= 0 && (toolchains[at].folder != "" || toolchains[at].caches != "")
}

// Environment returns a command's environment, and the sorted names of the
// handles and credentials that it withholds.
func Environment(in Input, p Plan, hostCwd, cwd string) (env, withheldNames []string) {
	s := p.inside(in.host())
	env = make([]string, 0, len(in.Environ)+len(in.Policy.Env)+8)
	for _, entry := range in.Environ {
		name, value, ok := strings.Cut(entry, "=")
		if moved := p.Relocate(in.Project, value); moved != value && !strings.Contains(value, listSeparator) {
			value, entry = moved, name+"="+moved
		}
		if !ok || name == "" || s.isAstray(name, value) {
			continue
		}
		if !in.withholds(name, value) || s.namesGrantedSocket(name, value) {
			env = append(env, entry)
			continue
		}
		withheldNames = append(withheldNames, name)
		if standIn, set := in.standIn(name, value); set {
			env = append(env, name+"="+standIn)
		}
	}

	home := in.Home
	if usableHome(s.host, home) == "" {
		home = s.privateHome()
	}
	settings := []string{"HOME=" + home, "PATH=" + strings.Join(s.searchPath(in), listSeparator), "GIT_OPTIONAL_LOCKS=0"}
	if _, ok := environ.Lookup(env, "TMPDIR"); !ok && !s.canWrite("/tmp") && s.canWrite("/var/tmp") {
		settings = append(settings, "TMPDIR=/var/tmp")
	}
	settings = append(settings, s.redirectCaches(in, env, home)...)
	settings = append(settings, s.sessionSettings(in, env)...)
	network := networkSettings(in, s.host)
	settings = append(settings, network...)
	for _, entry := range in.Policy.Env {
		if _, ours := environ.Lookup(network, entry); ours {
			continue // The caller's value names what the sandbox cannot reach.
		}
		if strings.Contains(entry, "=") {
			settings = append(settings, entry)
		} else if value, ok := environ.Lookup(in.Environ, entry); ok {
			settings = append(settings, entry+"="+value)
		}
	}
	settings = append(settings, "PWD="+cwd, "PARCAI=1", "PARCAI_BACKEND="+in.Policy.Backend, "PARCAI_HOST_CWD="+hostCwd)

	withheldNames = slices.DeleteFunc(withheldNames, func(name string) bool { _, ok := environ.Lookup(settings, name); return ok })
	slices.Sort(withheldNames)
	env = MergeEnv(env, settings)
	if pointers := s.pointAtCopies(in, env, home); pointers != nil {
		env = MergeEnv(env, pointers)
	}
	return env, slices.Compact(withheldNames)
}

// MergeEnv returns env with settings laid over it, each name once.
func MergeEnv(env, settings []string) []string {
	merged := make([]string, 0, len(env)+len(settings))
	index := make(map[string]int, cap(merged))
	for _, entries := range [][]string{env, settings} {
		for _, entry := range entries {
			name, _, _ := strings.Cut(entry, "=")
			if at, ok := index[name]; ok {
				merged[at] = entry
			} else {
				index[name] = len(merged)
				merged = append(merged, entry)
			}
		}
	}
	return merged
}

// isAstray reports a variable that names a place of the host's which is no use here.
func (s sandbox) isAstray(name, value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	switch name {
	case "TMPDIR", "TMP", "TEMP":
		return !s.shows(value) || !s.canWrite(value)
	case "SHELL", "ZDOTDIR", "GIT_CONFIG_GLOBAL":
		return !s.shows(value)
	}
	first, _, _ := strings.Cut(value, listSeparator)
	return isPlaceVariable(name) && !s.shows(first) && !s.canWrite(first)
}

// searchPath is the caller's visible PATH entries, then the system's.
func (s sandbox) searchPath(in Input) []string {
	if !in.Policy.Toolchains {
		return systemPATH
	}
	folders := make([]string, 0, 32)
	add := func(folder string) {
		if folder != "" && !strings.Contains(folder, listSeparator) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	for folder := range strings.SplitSeq(in.Getenv("PATH"), listSeparator) {
		if moved := s.plan.Relocate(in.Project, folder); moved != folder || !filepath.IsAbs(folder) || s.shows(folder) {
			add(moved)
			continue
		}
		switch path, f := s.host.resolve(folder); {
		case f.isDir() && s.shows(path):
			add(path)
		case !f.exists && !s.plan.OwnPaths && isInstallFolder(filepath.Clean(folder), filepath.Clean(in.Home)):
			add(folder) // The command may make it, and then run what it installed.
		}
	}
	for _, folder := range systemPATH {
		add(folder)
	}
	return folders
}

// isInstallFolder reports a bin folder in the home that a tool installs into.
func isInstallFolder(folder, home string) bool {
	return below(folder, home) && slices.ContainsFunc(toolchains, func(tool toolchain) bool {
		return strings.HasPrefix(tool.caches, "bin") && folder[len(home)+1:] == tool.folder+"/bin"
	})
}
