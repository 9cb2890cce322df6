package gitfile

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

var configSamples = []string{
	"", "\ufeff[core]\r\n\tBare = false\r\n", "\xef\xbb[a]b=c", "[a]\ufeffb=c",
	"[core]fsmonitor=x", "[a][b]c", "[a]b\n[c]d=", "key=first\n[a]b", "[a]b ;c", "[a]b\r=c", "[a]b\r",
	"[A.B]c=d", `[A.b "C.d"]e=f`, `[a ""]b=c`, `[ "a"]b=c`, `[ ""]b=c`, "[.]a", "[a.]b", "[]a", "[a ]b", `[a "b" ]c`,
	`[a "b\"\\\t"]c`, "[a \"b\\\n\"]c", "[a\n\"b\"]c", "[a\r\"b\"]c", "[a", `[a "b`,
	"[a]b=c\\\n[d]e=f", "[a]b=c\\\r\nd", "[a]b=c #\\\nd=e", "#\\\n[a]b", "#x\r[a]b", "[a]b=c\\", "[a]b=c \\\n",
	`[a]b=" c;# "d "" `, `[a]b="" c`, `[a]b="c`, `[a]b=\n\t\b\\\"`, `[a]b=\x`, "[a]b=\vc\f", "\v[a]b", "[a]1b", "[a]b_c",
	"[a]b=\"c\r\"\r\r\n", "[a \"\xff\"]b=\xfe", "[a]\xc3\xa9=b",
}

// listWithGit returns git's reading of a config as "name\nvalue" entries.
func listWithGit(t *testing.T, file string, config []byte) (entries []string, ok bool) {
	t.Helper()
	if err := os.WriteFile(file, config, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(testkit.Need(t, "git"), "config", "--list", "-z", "-f", file)
	cmd.Env = gitEnv()
	out, err := cmd.Output()
	for entry := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		if !strings.Contains(entry, "\n") {
			entry += "\ntrue"
		}
		entries = append(entries, entry)
	}
	return entries, err == nil
}

func TestConfigReadsAsGitDoes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	same := func(a, b string) bool { return a == b }
	if probe, _ := listWithGit(t, file, []byte("[a]b=c\td")); probe[0] == "a.b\nc d" {
		// Older gits turn unquoted space inside a value into blanks.
		blanks := strings.NewReplacer("\t", " ", "\r", " ")
		same = func(a, b string) bool { return blanks.Replace(a) == blanks.Replace(b) }
	}
	pieces := []string{"[a]", "[B.c]", `[d "E"]`, "\n", "\n", "\r\n", "\r", "\nk=", "\nKey = ", "v", "w", " ", "\t", `"`, `""`, `\`, "\\\n", `\n`, "#", ";", "=", "[", "]", ".", "\xff"}
	configs, random := slices.Clone(configSamples), rand.New(rand.NewPCG(1, 2))
	for range 600 {
		config := "[s]k="
		for range random.IntN(10) {
			config += pieces[random.IntN(len(pieces))]
		}
		configs = append(configs, config)
	}
	for _, config := range configs {
		want, valid := listWithGit(t, file, []byte(config))
		settings, err := ParseConfig([]byte(config))
		if valid != (err == nil) {
			t.Errorf("%q: error %v, but valid for git: %v", config, err, valid)
		}
		if !valid {
			continue
		}
		var got []string
		for _, s := range settings {
			got = append(got, s.Name()+"\n"+s.Value)
		}
		if !slices.EqualFunc(got, want, same) {
			t.Errorf("%q: got %q, git has %q", config, got, want)
		}
		if again, _ := listWithGit(t, file, FormatConfig(settings)); !slices.Equal(again, got) {
			t.Errorf("%q: once formatted, git reads %q, want %q", config, again, got)
		}
	}
}

func TestConfigRefusals(t *testing.T) {
	for config, want := range map[string]string{
		"[core \"fsmonitor\x00\"]x=y":               "NUL",
		"[a]\nb=c\nd=\"e\n":                         "line 3: unclosed quote",
		"[" + strings.Repeat("a", 5000) + "]":       "longer than",
		"#" + strings.Repeat(" ", maxConfigSize+10): "larger than 4 MiB",
	} {
		if _, err := ParseConfig([]byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", config, err, want)
		}
	}
}

func TestFormatConfigInjectsNothing(t *testing.T) {
	kept := Setting{"user", "", "name", "x\"\n[core]\npager = y\\"}
	got, err := ParseConfig(FormatConfig([]Setting{
		{"a]\n[core", "", "pager", "x"}, {"a", "b\n", "c", "d"}, {"a", "", "b=c\nd", "e"}, {"a", "", "", ""}, {"a", "", "b", "\x00"},
		kept, {"", "", "email", "x"},
	}))
	if err != nil || !slices.Equal(got, []Setting{kept}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzConfig(f *testing.F) {
	for _, config := range configSamples {
		f.Add([]byte(config))
	}
	f.Fuzz(func(t *testing.T, config []byte) {
		settings, err := ParseConfig(config)
		if err != nil {
			return
		}
		if again, err := ParseConfig(FormatConfig(settings)); err != nil || !slices.Equal(again, settings) {
			t.Errorf("%q came back as %q, %v", settings, again, err)
		}
	})
}
