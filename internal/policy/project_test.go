package policy

import (
	"os"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func TestFindProject(t *testing.T) {
	root := testkit.TempDir(t)
	home := root + "/home"
	for _, folder := range []string{".git", "repo/.git", "repo/a/.parcai.json", "repo/a/b", "plain/.parcai.json", "plain/a", "bare/a"} {
		must(t, os.MkdirAll(home+"/"+folder, 0o755))
	}
	must(t, os.Symlink("home", root+"/link"))
	homes := []string{root + "/link", "", "/no/such/home"}
	for _, c := range []struct{ cwd, explicit, want string }{
		{"/home/repo/a/b", "", "/repo"},
		{"/link/repo/a", "", "/repo"},
		{"/home/plain/a", "", "/plain"},
		{"/home/bare/a", "", "/bare/a"},
		{"/home/repo", "a/b/", "/repo/a/b"},
		{"/home", "~/plain", "/plain"},
	} {
		if got, err := FindProject(root+c.cwd, c.explicit, homes); got != home+c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	for folder, want := range map[string]string{
		"/": "whole filesystem", home: "is your home", root: "holds your home", "/usr": "system folder", "/etc": "system folder",
		"/dev": "system folder", root + "/gone": "no such file", "/dev/null": "not a folder",
	} {
		_, err := FindProject(folder, "", homes)
		wantError(t, folder, err, want)
		_, err = FindProject(home+"/repo", folder, homes)
		wantError(t, folder, err, want)
	}
}
