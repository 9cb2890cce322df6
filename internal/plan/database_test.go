package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/policy"
)

func TestAWritableDatabaseIsSharedWithItsSideFiles(t *testing.T) {
	page := func(start string) string { return start + strings.Repeat("x", 512-len(start)) }
	const walMagic = "\x37\x7f\x06\x82"
	for name, c := range map[string]struct {
		database, wal string
		shared        bool
	}{
		"plain":     {page("SQLite format 3\x00"), "", true},
		"empty":     {"", "", true},
		"encrypted": {page(""), walMagic, true},
		"other":     {page(""), "a log of another kind", false},
	} {
		folder, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(folder, "dev.db")
		for file, content := range map[string]string{path: c.database, path + "-wal": c.wal} {
			if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		grant := []policy.Path{{Path: path, From: "--rw"}}
		in := Input{Project: folder + "/project", Home: folder + "/home", SessionDir: folder + "/session", Policy: policy.Policy{RW: grant}}
		p, _, err := Build(in)
		if err != nil || slices.Contains(p.Databases(), path) != c.shared || (p.MountAt(path+"-shm").Source == path+"-shm") != c.shared {
			t.Errorf("%s: the plan shares %q (%v), want %v", name, p.Databases(), err, c.shared)
		}
		in.Policy = policy.Policy{Allow: grant, RW: []policy.Path{{Path: path + "-wal", From: "--rw"}}}
		if p, _, err := Build(in); err != nil || p.Databases() != nil {
			t.Errorf("%s: a read-only grant shares %q (%v)", name, p.Databases(), err)
		}
	}
}
