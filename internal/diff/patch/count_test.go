package patch

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

var counts = []struct {
	before, after  file
	added, removed int
	binary         bool
}{
	{file{}, file{}, 0, 0, false},
	{file{}, file{modeFile, ""}, 0, 0, false},
	{file{}, file{modeFile, "a\nb"}, 2, 0, false},
	{file{modeFile, "a\n\n"}, file{}, 0, 2, false},
	{file{modeFile, "a\nb\nc\n"}, file{modeFile, "a\nB\nB\nc\n"}, 2, 1, false},
	{file{modeFile, "a"}, file{modeFile, "a\n"}, 1, 1, false},
	{file{modeFile, "a\n"}, file{modeFile, "a\r\n"}, 1, 1, false},
	{file{modeFile, "+a\n-b\n-- \n"}, file{modeFile, "+a\n-b\n++ \n"}, 1, 1, false},
	{file{modeFile, "a\n"}, file{modeExecutable, "a\n"}, 0, 0, false},
	{file{modeFile, "\x00"}, file{modeExecutable, "\x00"}, 0, 0, false},
	{file{modeLink, "a"}, file{modeLink, "b"}, 1, 1, false},
	{file{modeFile, "a"}, file{modeLink, "a"}, 1, 1, false},
	{file{modeFile, "a\n"}, file{modeFile, "a\x00"}, 0, 0, true},
	{file{}, file{modeFile, strings.Repeat("\n", MaxTextSize+1)}, 0, 0, true},
}

func TestCount(t *testing.T) {
	for i, test := range counts {
		added, removed, binary, err := Count(test.before.version(), test.after.version())
		if err != nil || added != test.added || removed != test.removed || binary != test.binary {
			t.Errorf("case %d: got +%d -%d, binary %v, error %v", i, added, removed, binary, err)
		}
	}
	grown := file{modeFile, "ab"}.version()
	grown.Size--
	if _, _, _, err := Count(Version{}, grown); !errors.Is(err, errChanged) {
		t.Errorf("a changing file gave %v", err)
	}
}

func TestGitCountsThePatchAlike(t *testing.T) {
	git, dir := testkit.Need(t, "git"), testkit.TempDir(t)
	for i, test := range counts {
		var patch bytes.Buffer
		if err := Write(&patch, File{Path: "f"}, test.before.version(), test.after.version()); err != nil {
			t.Fatal(err)
		}
		if patch.Len() == 0 {
			continue
		}
		cmd := exec.Command(git, "apply", "--numstat")
		cmd.Dir, cmd.Stdin, cmd.Env = dir, &patch, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		var added, removed int
		for line := range strings.Lines(string(out)) {
			var plus, minus int
			_, _ = fmt.Sscan(line, &plus, &minus) // binary content has dashes
			added, removed = added+plus, removed+minus
		}
		if err != nil || added != test.added || removed != test.removed || bytes.HasPrefix(out, []byte("-")) != test.binary {
			t.Errorf("case %d: git printed %q, error %v", i, out, err)
		}
	}
}
