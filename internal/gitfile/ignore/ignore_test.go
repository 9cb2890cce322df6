package ignore

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
)

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func randomRules(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(pick("", "", "", "!", "!", "/", "!/", "#"))
		for i := range 1 + random.IntN(5)/2 {
			text.WriteString(strings.Repeat("/", min(i, 1)))
			text.WriteString(pick("a", "b", "a", "b", "*", "*", "**", "***", "?", "??", "*.o", "a*", "*b", "*a*o", "[ab]", "[!a]", "[^a-b]*", "[]a]", "[a-]",
				"[[:digit:]]", "[[:odd:]]", "[a", "[a/b]", `\#`, `\!x`, `\*`, `c\ `, "c ", "{a,b}", "é", `a\`, `[\]-a]`, "[b-a]", ""))
		}
		text.WriteString(pick("", "", "", "/", " ") + pick("\n", "\n", "\r\n"))
	}
	return text.String()
}

func TestAgreesWithGit(t *testing.T) {
	home, random := t.TempDir(), rand.New(rand.NewPCG(16, 1))
	top := home + "/project"
	env := map[string]string{"HOME": home, "GIT_CONFIG_SYSTEM": os.DevNull}
	git := func(input string, args ...string) string {
		command := exec.Command("git", args...)
		command.Dir, command.Stdin, command.Env = home, strings.NewReader(input), []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := command.Output()
		if err != nil && command.ProcessState.ExitCode() != 1 {
			t.Fatal(args, err)
		}
		return string(out)
	}
	git("", "init", "-q", top)
	write(t, home+"/.gitconfig", "[include]\npath = more\n")
	write(t, home+"/more", "[core]\nexcludesFile = ~/excludes\n")
	isFolder := map[string]bool{}
	for _, folder := range []string{".", "a", "b", "a/a", "a/b", "a/b/a", "b/ab"} {
		isFolder[folder] = true
		for _, name := range []string{"a.o", "bb", "1", "#", "!x", "*", "c ", "c", "]", "-", "é", "{a,b}"} {
			write(t, path.Join(top, folder, name), "")
			isFolder[path.Join(folder, name)] = false
		}
	}
	delete(isFolder, ".")
	names, ignoredInAll := slices.Sorted(maps.Keys(isFolder)), 0
	for range 300 {
		said := ""
		for _, name := range []string{"../excludes", ".git/info/exclude", FileName, "a/" + FileName, "a/b/" + FileName} {
			text := randomRules(random)
			write(t, path.Join(top, name), text)
			said += fmt.Sprintf("%s: %q\n", name, text)
		}
		settings := ReadSettings(top, gitfile.Layout{GitDir: top + "/.git", CommonDir: top + "/.git"}, func(name string) string { return env[name] })
		rules := New(settings, func(name string) []byte {
			text, _ := os.ReadFile(path.Join(top, name))
			return text
		})
		ignored := strings.Split(git(strings.Join(names, "\x00"), "-C", top, "check-ignore", "--no-index", "-z", "--stdin"), "\x00")
		ignoredInAll += len(ignored) - 1
		for _, name := range names {
			if got := rules.Top(name, isFolder[name]); (got != "") != slices.Contains(ignored, name) {
				t.Fatalf("git disagrees that the ignored top of %q is %q, with\n%s", name, got, said)
			}
		}
	}
	if ignoredInAll < 1000 {
		t.Errorf("only %d paths were ignored", ignoredInAll)
	}
}

func TestAConditionLeavesNoExcludesFile(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/.config/git/ignore", "*.LOG\n")
	write(t, home+"/.gitconfig", "[core]\nignoreCase\n[includeIf \"gitdir:~/work/\"]\npath = work\n")
	top := func() string {
		env := map[string]string{"HOME": home, "GIT_CONFIG_SYSTEM": os.DevNull}
		settings := ReadSettings(home, gitfile.Layout{GitDir: home + "/.git", CommonDir: home + "/.git"}, func(name string) string { return env[name] })
		return New(settings, func(string) []byte { return nil }).Top("a.Log/b", false)
	}
	if got := top(); got != "a.Log" {
		t.Errorf("the user's own rules gave %q", got)
	}
	write(t, home+"/work", "[core]\nexcludesFile = other\n")
	if got := top(); got != "" {
		t.Errorf("rules that may not hold gave %q", got)
	}
}
