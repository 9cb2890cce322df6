package hook

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/relpath"
)

// startOfCodex returns the folder in which a conversation began, as the head of its
// transcript has it, or "". A call's own cwd is the model's choice of workdir.
func startOfCodex(transcript string) string {
	file, err := os.Open(transcript)
	if err != nil {
		return ""
	}
	defer file.Close()
	var head struct{ Payload struct{ Cwd string } }
	_ = json.NewDecoder(io.LimitReader(file, maxCall)).Decode(&head)
	return head.Payload.Cwd
}

// PatchTool returns what the sandbox must show for `apply_patch` to be a command in
// it: the link that Codex puts on PATH, and the program behind that. Left unwrapped,
// Codex would carry a patch out itself, on any file of the host.
func PatchTool(getenv func(string) string) []string {
	own, err := filepath.EvalSymlinks(filepath.Dir(settingsPath(Codex, getenv)))
	if err != nil {
		return nil
	}
	for _, folder := range filepath.SplitList(getenv("PATH")) {
		// In any other folder a command could have made the link, to be shown a file of its choice.
		if folder, err = filepath.EvalSymlinks(folder); err != nil || !relpath.Holds(filepath.Join(own, "tmp"), folder) {
			continue
		}
		if program, err := filepath.EvalSymlinks(filepath.Join(folder, "apply_patch")); err == nil {
			return []string{folder, program}
		}
	}
	return nil
}
