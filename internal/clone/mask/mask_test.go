package mask

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestASecretIsFakedOnTheWayInAndRestoredOnTheWayOut(t *testing.T) {
	const value = "q8Zr3LmW0vXk7TbN5yHc"
	const content = "API_TOKEN=" + value + "\n"
	project := must(filepath.EvalSymlinks(t.TempDir()))
	for _, name := range []string{".env", ".env.local", "notes"} {
		must(0, os.WriteFile(filepath.Join(project, name), []byte(content), 0o600))
	}
	host, own, scratch := must(nofollow.Open(project)), must(nofollow.Open(t.TempDir())), must(nofollow.Open(t.TempDir()))
	defer host.Close()
	defer own.Close()
	defer scratch.Close()
	m := New(NewFinder(project, nil, []string{".env.local"}), host, must(secrets.Open(t.TempDir())), scratch)
	m.Set(Strict, nil)
	if !m.Update([]string{"."}) || !slices.Equal(m.Files(), []string{".env"}) || m.Check(true) != nil {
		t.Fatalf("masked %q: %v", m.Files(), m.Check(true))
	}
	must(0, m.Shown(host.Version(".env")).CopyTo(own, ".env", 0o600))
	if shown := string(own.ReadSmall(".env")); strings.Contains(shown, value) || !strings.HasPrefix(shown, "API_TOKEN=") {
		t.Errorf("commands see %q", shown)
	}
	if restored, _, err := m.Unmask(own.Version(".env")); string(restored) != content {
		t.Errorf("the host gets %q, %v", restored, err)
	}
}
