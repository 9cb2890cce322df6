package hook

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// CheckExposure refuses a project in which a command could write what the agent
// starts on the host for the next one, before the sandbox begins.
func (r Route) CheckExposure(project string, getenv func(string) string) error {
	if reaches(project, r.Program) {
		return problem.New("the hook runs %s, which a command in this project could replace, so the command is blocked", termsafe.Name(r.Program)).
			Hint("run `parcaictl hook install %s` from a copy outside the project", r.Agent)
	}
	for _, name := range []string{"BASH_ENV", "ZDOTDIR"} {
		if path := getenv(name); path != "" && reaches(project, path) {
			return r.exposedBy(name, path)
		}
	}
	if r.Agent == Claude { // It starts its shell by a full path.
		return nil
	}
	for _, folder := range filepath.SplitList(getenv("PATH")) {
		if !reaches(project, folder) {
			if _, err := os.Stat(filepath.Join(folder, "bash")); err == nil {
				break
			}
		} else if !holdsShells(project, folder) {
			return r.exposedBy("PATH", filepath.Clean(folder))
		}
	}
	return nil
}

// holdsShells reports whether apply holds a new shell in a folder of the project, as in
// a venv's or npm's. It goes by the folder's real name below the project's top.
func holdsShells(project, folder string) bool {
	if filepath.IsAbs(folder) {
		folder = hostpath.Real(filepath.Clean(folder))
	}
	name := filepath.Base(folder)
	return folder != project && (name == "bin" || name == ".bin")
}

// reaches reports whether a path lies in the project, for a shell that starts there.
func reaches(project, path string) bool {
	if !filepath.IsAbs(path) {
		// The shell expands these, or they are a slip that names nothing.
		return !strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "$")
	}
	return relpath.Holds(project, filepath.Clean(path)) || relpath.Holds(project, hostpath.Real(filepath.Clean(path)))
}

func (r Route) exposedBy(variable, path string) error {
	return problem.New("%s names %s, so a file that a command writes in the project could run on the host, and the command is blocked", variable, termsafe.Name(path)).
		Hint("start %[1]s without that in %[2]s, or with `parcaictl run %[1]s`", r.Agent, variable)
}
