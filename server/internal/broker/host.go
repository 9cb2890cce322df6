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
	// Granted are the real paths that commands write to directly. StateDir holds all else that they write.
	Granted  []string
	StateDir string
	// OnceGranted has the Granted of the session's earlier commands too.
	OnceGranted []string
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

func (h *Host) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(h.Getenv("PATH")), h.Writable)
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

// environment is the caller's without what leads to a writable place, as node_modules/.bin in PATH does.
func (h *Host) environment() (env []string) {
	for _, entry := range h.Environ {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		// A trace would show a credential to whoever reads the program's errors.
		case slices.Contains(localToRepository, name), strings.HasPrefix(name, "GIT_TRACE"), strings.HasPrefix(name, "GCM_TRACE"), name == "GIT_CURL_VERBOSE":
		case name == "PATH":
			env = append(env, "PATH="+strings.Join(h.searchPath(), string(filepath.ListSeparator)))
		case name == "HOME", name == "SSH_AUTH_SOCK", !strings.Contains(value, "/"), !slices.ContainsFunc(h.pathsIn(value), h.Writable):
			env = append(env, entry)
		}
	}
	return env
}

// Command readies one of the user's programs: by its absolute path, or by a name in their PATH. It runs
// outside the project, with no terminal and with their real variables. The end of ctx kills it and its children.
func (h *Host) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	path, err := h.find(h.Expand(program))
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, path, args...)
	// A connection that ssh keeps for later may hold its stderr open.
	command.Env, command.Dir, command.WaitDelay = h.environment(), hostpath.Separator, 200*time.Millisecond
	isolate(command)
	return command, nil
}

func (h *Host) find(program string) (string, error) {
	if strings.Contains(program, "/") {
		if h.Writable(program) {
			return "", problem.New("commands can write %s, so it is not run on the host", program).Hint("keep that program outside the project and outside --rw")
		}
		return program, nil
	}
	for _, folder := range append(h.searchPath(), "/usr/bin", "/bin") {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil && !h.Writable(path) {
			return path, nil
		}
	}
	return "", problem.New("%s is not installed on the host", program).Hint("install it, or add its folder to PATH")
}
