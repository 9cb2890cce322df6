package broker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Host is the user's side of a sandbox: their real variables and git settings, and their programs.
// It trusts no file that a command can write, be it at once or through an apply.
type Host struct {
	Project, Home string
	Git           gitfile.Layout
	// Environ is the caller's own, with real values and without what a policy adds.
	Environ []string
	// Granted are the real paths that the session's commands write to directly, or once could.
	Granted []string
	// StateDir holds all else that they write.
	StateDir string
	// Closed lists the real paths that are protected or denied.
	Closed func() []string
	// Settings are git's for the project. Load sets them.
	Settings gitfile.Settings

	files *Files
}

// Getenv returns one of the caller's real variables.
func (h *Host) Getenv(name string) string { return environ.Get(h.Environ, name) }

// Expand resolves the ~/ of a path in git's settings.
func (h *Host) Expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(h.Home, rest)
	}
	return path
}

func (h *Host) writablePlaces() []string {
	return slices.DeleteFunc(append([]string{h.Project, h.Git.CommonDir, h.StateDir}, h.Granted...), func(place string) bool { return place == "" })
}

// Writable reports whether a command could choose what lies at a path, or where a link on the way
// leads. A relative path counts, as git would look for it in the project.
func (h *Host) Writable(path string) bool { return leadsThrough(path, h.writablePlaces()) }

func leadsThrough(path string, places []string) bool {
	if !filepath.IsAbs(path) {
		return true
	}
	inPlaces := func(path string) bool {
		return slices.ContainsFunc(places, func(place string) bool { return relpath.Holds(place, path) })
	}
	end, err := hostpath.Follow(path, func(name string) (string, error) {
		text, _ := os.Readlink(name)
		if text != "" && inPlaces(name) {
			return "", errors.New("a command can change this link")
		}
		return text, nil
	})
	return err != nil || inPlaces(end)
}

// CheckScript refuses a line of shell from the user's settings that names a writable path, or a program that is a link to one.
func (h *Host) CheckScript(setting, script string) error {
	paths := h.pathsIn(script)
	for _, word := range wordsOf(script) {
		for _, folder := range h.searchPath() {
			paths = append(paths, slices.DeleteFunc([]string{folder + "/" + word, folder + "/git-credential-" + word}, func(path string) bool {
				return strings.Contains(word, "/") || !hostpath.Exists(path)
			})...)
		}
	}
	if at := slices.IndexFunc(paths, h.Writable); at >= 0 {
		return problem.New("%s names %s, which commands can write, so it is not run on the host", setting, paths[at]).
			Hint("keep what it names outside the project and outside --rw")
	}
	return nil
}

func wordsOf(script string) []string {
	return strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>=!`:", r) })
}

// searchPath is never empty, which would mean the current folder.
func (h *Host) searchPath() []string {
	return append(slices.DeleteFunc(filepath.SplitList(h.Getenv("PATH")), h.Writable), "/usr/bin", "/bin")
}

// pathsIn finds the absolute paths in a line of shell, or in a variable's value.
func (h *Host) pathsIn(script string) []string {
	expanded := strings.NewReplacer("${HOME}", h.Home, "$HOME", h.Home, "~/", h.Home+"/", `"`, "", "'", "", `\ `, " ").Replace(script)
	words := wordsOf(expanded)
	for _, place := range h.writablePlaces() {
		if strings.Contains(expanded, place+"/") { // Words miss a path with a space in it.
			words = append(words, place)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })
}

// localToRepository would lead a git on the host into the project, and the rest would ask on a screen.
var localToRepository = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
	"GIT_NAMESPACE", "GIT_PREFIX", "GIT_CONFIG", "GIT_PROTOCOL", "PWD", "OLDPWD",
}

// loadedFrom list the places from which programs load code. A relative one may be in the project.
var loadedFrom = strings.Fields(`BASH_ENV ZDOTDIR CDPATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FRAMEWORK_PATH
	PYTHONPATH PYTHONHOME NODE_PATH PERL5LIB RUBYLIB CLASSPATH DOCKER_CONFIG`)

// Environment is the caller's without what leads to a writable place, as node_modules/.bin in PATH does.
func (h *Host) Environment() []string {
	const separator = string(filepath.ListSeparator)
	env := []string{"PATH=" + strings.Join(h.searchPath(), separator)}
	for _, entry := range h.Environ {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case name == "PATH", slices.Contains(localToRepository, name):
		// A trace would show a credential to whoever reads the program's errors.
		case strings.HasPrefix(name, "GIT_TRACE"), strings.HasPrefix(name, "GCM_TRACE"), name == "GIT_CURL_VERBOSE":
		case slices.Contains(loadedFrom, name):
			if kept := slices.DeleteFunc(filepath.SplitList(value), h.Writable); len(kept) > 0 {
				env = append(env, name+"="+strings.Join(kept, separator))
			}
		case name == "HOME", name == "SSH_AUTH_SOCK", !h.namesWritable(value):
			env = append(env, entry)
		}
	}
	return env
}

func (h *Host) namesWritable(value string) bool {
	isRelative := func(word string) bool {
		word = strings.TrimLeft(word, `"'`)
		return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
	}
	return strings.Contains(value, "/") && (slices.ContainsFunc(wordsOf(value), isRelative) || slices.ContainsFunc(h.pathsIn(value), h.Writable))
}

// Command readies one of the user's programs: by its absolute path, or by a name in their PATH. It runs
// outside the project, with no terminal and with their real variables. The end of ctx kills it and its children.
func (h *Host) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	path := h.Find(h.Expand(program))
	switch {
	case path == "":
		return nil, problem.New("%s is not installed on the host", program).Hint("install it, or add its folder to PATH")
	case h.Writable(path):
		return nil, problem.New("commands can write %s, so it is not run on the host", path).Hint("keep that program outside the project and outside --rw")
	}
	command := exec.CommandContext(ctx, path, args...)
	// A connection that ssh keeps for later may hold its stderr open.
	command.Env, command.Dir, command.WaitDelay = h.Environment(), hostpath.Separator, 200*time.Millisecond
	isolate(command)
	return command, nil
}

// Find returns the file that a name runs with Environment, or "". That may be a link to a writable one.
func (h *Host) Find(program string) string {
	if strings.Contains(program, "/") {
		return program
	}
	for _, folder := range h.searchPath() {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path
		}
	}
	return ""
}
