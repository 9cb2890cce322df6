package hook

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
)

const codexEditor = "apply_patch"

// patchedFiles returns the names in one of Codex's patches. It reads a header with blanks around it too.
func patchedFiles(patch string) (names []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if name, found := strings.CutPrefix(strings.TrimSpace(line), header); found {
				names = append(names, name)
			}
		}
	}
	return names
}

// startOfCodex returns the folder in which a conversation began, as the head of its
// transcript has it, or else the one in which Codex starts its hooks. A call's own cwd
// is the model's choice of workdir.
func startOfCodex(transcript string) (string, error) {
	var head struct{ Payload struct{ Cwd string } }
	if file, err := os.Open(transcript); err == nil {
		defer file.Close()
		_ = json.NewDecoder(io.LimitReader(file, maxCall)).Decode(&head)
	}
	if filepath.IsAbs(head.Payload.Cwd) {
		return head.Payload.Cwd, nil
	}
	return os.Getwd()
}

// PatchTool returns the folder to put on PATH, and the paths to show, for `apply_patch` to be
// a command in the sandbox. Left unwrapped, Codex would apply a patch itself, to any file of the host.
func PatchTool(project string, getenv func(string) string) (folder string, shown []string) {
	// Not by PATH: a login shell drops Codex's folder, and a command may have made a link in another.
	own := filepath.Join(filepath.Dir(settingsPath(Codex, getenv)), "tmp")
	links, _ := fs.Glob(os.DirFS(own), "arg0*/*/apply_patch")
	for _, link := range links {
		link = filepath.Join(own, link)
		program, _ := os.Readlink(link)
		if _, err := os.Stat(program); err != nil {
			continue
		}
		shown = []string{own}
		if !relpath.Holds(project, program) {
			shown = append(shown, program)
		}
		return filepath.Dir(link), shown
	}
	return "", nil
}
