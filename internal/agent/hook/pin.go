package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/projectdir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// pinLife is how long a pin outlasts its conversation's latest command.
const pinLife = 30 * 24 * time.Hour

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Pin returns what a conversation ran its first command on, so that no `cd`, `git init`
// or `rm .git` moves it. origin tells apart two runs of one conversation.
// cwd counts only the first time, and must then be no choice of the model's.
func (r Route) Pin(conversation, origin, cwd string) (Pin, error) {
	if conversation == "" {
		return Pin{}, problem.New("%s does not name its conversation, so the command has no sure project and is blocked", r.Agent).
			Hint("tell the user: this version of %s may not suit this parcai", r.Agent)
	}
	file := r.State.Join("hooks", "pins", digest(r.Agent, conversation, origin))
	if text, err := os.ReadFile(file); err == nil && len(text) > 0 {
		_ = os.Chtimes(file, time.Time{}, time.Now())
		if project, repository, whole := strings.Cut(string(text), "\x00"); whole {
			return Pin{project, repository}, nil
		}
		return PinOf(string(text)), nil
	}
	project, err := projectOf(cwd, os.Getenv("HOME"))
	if err != nil {
		return Pin{}, problem.New("%w", err).Hint("no command can run here: ask the user to start you in a project's folder")
	}
	dropOldPins(filepath.Dir(file))
	pin := PinOf(project)
	if err = r.State.Create(); err == nil {
		err = writeFile(file, []byte(pin.Project+"\x00"+pin.Repository), 0o600)
	}
	if err != nil {
		return Pin{}, problem.New("cannot note the conversation's project, so the command is blocked: %w", err).
			Hint("ask the user to check that %s can be written", termsafe.Name(string(r.State)))
	}
	return pin, nil
}

// projectOf finds a project as the daemon does, which has the last word on whether it is fit.
// The daemon is not asked, because an agent goes ahead when its hook is slow.
func projectOf(cwd, home string) (string, error) {
	start, err := filepath.EvalSymlinks(cwd)
	if err != nil {
		return "", err
	}
	homes := []string{hostpath.Real(filepath.Clean(home))}
	if reason := projectdir.Unfit(start, homes); reason != "" {
		return "", problem.New("cannot use %s as the project: %s", termsafe.Name(start), reason)
	}
	return projectdir.Nearest(start, homes), nil
}

func dropOldPins(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > pinLife {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
