package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/hostpath"
)

// user is a throw-away home with a project and parcai's state.
type user struct {
	*testing.T
	root, home, project string
}

func newUser(t *testing.T) user {
	root := hostpath.Real(t.TempDir())
	u := user{t, root, root + "/home", root + "/home/src/project"}
	u.write(u.project+"/.git/HEAD", "ref: refs/heads/main\n")
	return u
}

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) write(path, content string) {
	u.Helper()
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.WriteFile(path, []byte(content), 0o700))
}

func (u user) writeAged(path, content string, age time.Duration) {
	u.Helper()
	u.write(path, content)
	u.check(os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func (u user) link(path, text string) {
	u.Helper()
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.Symlink(text, path))
}

// holds wants a file's content, where "" is no file.
func (u user) holds(path, want string) {
	u.Helper()
	if got := u.read(path); got != want {
		u.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func (u user) read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func (u user) place(session string, argv ...string) Place {
	private := u.home + "/.parcai/sessions/" + session + "/home"
	u.check(os.MkdirAll(private, 0o700))
	return Place{Argv: argv, Env: []string{"PARCAI_HOST_CWD=" + u.project}, RealHome: u.home, Project: u.project, PrivateHome: private,
		HomeInside: u.home, Logins: u.home + "/.parcai/logins", Hook: []string{"/opt/it's/parcaid", "guest", "/$socket"}}
}

func (u user) masking(place Place) Place {
	vault, err := secrets.Open(u.TempDir())
	u.check(err)
	place.Mask = vault.MaskFile
	return place
}

func (u user) enter(place Place) Run {
	u.Helper()
	preset, _ := Find(place.Argv[0])
	stay, err := preset.Enter(place)
	u.check(err)
	u.Cleanup(func() { u.check(stay.Leave()) })
	return stay
}
