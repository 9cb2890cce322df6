package outside

import (
	"strings"
	"testing"
)

var (
	home   = Folder{Home, "home", "/home/u"}
	tmp    = Folder{Temporary, "tmp", "/tmp"}
	layout = Layout{Folders: []Folder{home, tmp}, Tools: []string{"go", "go/pkg"}, Closed: []string{"/home/u/.npmrc", "/home/u/work/keys"}}
)

func TestWhatIsListed(t *testing.T) {
	for _, c := range []struct {
		folder                       Folder
		project, kept, listed, quiet string
		takesMoves                   bool
	}{
		{home, "/home/u/app", "", "notes archive/a archive/.cache/a .bashrc gopher/a", ".cache/a .npm/a/b go/src/a snap/a .zsh_history .claude.json .npmrc", true},
		{home, "/home/u/go/src/app", "", "go/src/other/a", "go/pkg/a go/bin/a", true},
		{home, "/home/u/.config/nvim", "", "backup/a", ".config/gh/hosts.yml", true},
		{home, "/srv/app", "/home/u/.cache/x/moved", ".cache/x/moved", ".cache/x/other", true},
		{tmp, "/home/u/app", "/tmp/feat", "feat/a", "a feature/a", false},
		{tmp, "/tmp/trial/deep/app", "", "trial/a trial/deep/archive/a", "a other/a", false},
		{tmp, "/tmp/app", "", "", "a archive/a", true},
	} {
		rules := layout.Rules(c.folder, c.project, strings.Fields(c.kept))
		for want, names := range map[bool]string{true: c.listed, false: c.quiet} {
			for name := range strings.FieldsSeq(names) {
				if rules.Lists(name, false) != want {
					t.Errorf("with the project %s, %s/%s: listed is %t", c.project, c.folder.Host, name, !want)
				}
			}
		}
		if rules.TakesMoves != c.takesMoves {
			t.Errorf("with the project %s, %s: TakesMoves is %t", c.project, c.folder.Host, rules.TakesMoves)
		}
	}
}

func TestNoLinkGoesOnTheWayToAClosedPath(t *testing.T) {
	rules := layout.Rules(home, "/home/u/app", nil)
	if !rules.Closes("work/keys/a", false) || !rules.Closes("work", false) || rules.Closes("work", true) || rules.Closes("work/notes", false) {
		t.Error("only work/keys, and anything but a folder at work, should be closed")
	}
}

func TestLayoutKeepsEarlierFolders(t *testing.T) {
	moved := Folder{Home, "home", "/home/v"}
	got := layout.With(Layout{Folders: []Folder{moved}, Tools: []string{"conda"}})
	if want := (Layout{Folders: []Folder{moved, tmp}, Tools: []string{"conda", "go", "go/pkg"}}); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
