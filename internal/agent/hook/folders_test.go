package hook

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyRealFoldersOfOutputsAreShown(t *testing.T) {
	home := t.TempDir()
	projects := filepath.Join(home, ".claude", "projects")
	results := filepath.Join(projects, "p", "s", "tool-results")
	if err := os.MkdirAll(results, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("s", filepath.Join(projects, "p", "link")); err != nil {
		t.Fatal(err)
	}
	folders := FoldersOf(Claude, func(name string) string { return map[string]string{"HOME": home}[name] })
	for command, want := range map[string][]string{
		`grep x "$HOME/.claude/projects/p/s/tool-results/1.txt"`: {results},
		"cat ~/.claude/projects/p/s.jsonl":                       nil,
		"ls ~/.claude/projects/p/missing/tool-results":           nil,
		"ls ~/.claude/projects/p/link/tool-results":              nil,
		"ls ~/.claude/projects/../projects/p/s/tool-results":     {results},
	} {
		if got := folders.Outputs("/project", command); !slices.Equal(got, want) {
			t.Errorf("%s shows %q, want %q", command, got, want)
		}
	}
}

func TestAnInstallWidensAnEarlierMatcher(t *testing.T) {
	now := Route{Agent: Claude}.recorders()[1]
	earlier := now
	earlier.matcher = Matcher(DialectOf(Claude).Editors)
	settings, err := with(Claude, []byte("{}"), earlier)
	if err == nil {
		settings, err = with(Claude, settings, now)
	}
	if err != nil || strings.Count(string(settings), "matcher") != 1 || !strings.Contains(string(settings), "|Read)$") {
		t.Errorf("the settings are %s: %v", settings, err)
	}
}
