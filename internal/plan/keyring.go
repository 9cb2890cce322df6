package plan

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
)

// keyringPatience leaves time to unlock a keyring.
const keyringPatience = time.Minute

// keyringVariables are all that gh gets of the caller's. They lead it to its settings and the keyring.
var keyringVariables = []string{"HOME", "XDG_CONFIG_HOME", "GH_CONFIG_DIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}

// keyringLogins has a *keyringLogin for each placeholder.
var keyringLogins sync.Map

// keyringLogin is a token that gh keeps in the system's keyring. To read it takes a process,
// and may take a person's password, so a placeholder stands for it until a request needs it.
type keyringLogin struct {
	host string

	mu    sync.Mutex
	in    Input // the latest command's
	token string
}

// keyringToken returns the placeholder for gh's token at a host. A login rewrites the file, and so makes another.
func (r *settingsReader) keyringToken(file, host string) string {
	path, f := r.host.resolve(file)
	const digestBytes = 18 // which gives the length of GitHub's own
	placeholder := "gho_" + hexDigest(fmt.Append(nil, path, host, f.modTime), digestBytes)
	known, _ := keyringLogins.LoadOrStore(placeholder, &keyringLogin{host: host})
	// A login that is being read keeps its Input, so that no command waits for a keyring.
	if login := known.(*keyringLogin); login.mu.TryLock() {
		login.in = Input{Policy: r.in.Policy, Project: r.in.Project, StateDir: r.in.StateDir, SessionDir: r.in.SessionDir, Environ: r.in.Environ}
		login.mu.Unlock()
	}
	return placeholder
}

// Deferred returns what yields the credential behind a value that was given to Input.Fake,
// or nil if that value is the credential itself.
func Deferred(value string) func(context.Context) (string, error) {
	if login, ok := keyringLogins.Load(value); ok {
		return login.(*keyringLogin).read
	}
	return nil
}

func (k *keyringLogin) read(ctx context.Context) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.token != "" {
		return k.token, nil
	}
	ctx, cancel := context.WithTimeout(ctx, keyringPatience)
	defer cancel()
	command := exec.CommandContext(ctx, hostProgram(k.in, "gh"), "auth", "token", "--hostname", k.host)
	command.Dir, command.Env, command.WaitDelay = "/", []string{"PATH=" + strings.Join(systemPATH, listSeparator)}, time.Second
	for _, name := range keyringVariables {
		if value, ok := environ.Lookup(k.in.Environ, name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	out, err := command.Output()
	if err != nil {
		return "", problem.New("cannot get gh's token for %s from the keyring: %w", k.host, err).Hint("check `gh auth status` outside the sandbox")
	}
	k.token = strings.TrimSpace(string(out))
	return k.token, nil
}

// hostProgram finds a program on the caller's PATH where no command can have put it.
func hostProgram(in Input, name string) string {
	h := in.host()
	for _, folder := range filepath.SplitList(environ.Get(in.Environ, "PATH")) {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			continue
		}
		if _, f := h.resolve(path); f.mode.IsRegular() && f.mode&0o111 != 0 && !commandsCanChange(in, h, path) {
			return path
		}
	}
	return filepath.Join(systemPATH[0], name)
}
