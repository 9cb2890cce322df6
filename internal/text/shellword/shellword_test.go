package shellword

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Quote(""), `''`},
		{Quote("a"), `'a'`},
		{Quote(`it's a\b`), `'it'\''s a\b'`},
		{Quote("''"), `\'\'`},
		{QuoteIfNeeded(""), `''`},
		{QuoteIfNeeded("--to=a@b:/c_d.e"), `--to=a@b:/c_d.e`},
		{QuoteIfNeeded("a b"), `'a b'`},
		{QuoteIfNeeded("~"), `'~'`},
		{QuoteIfNeeded("=ls"), `'=ls'`},
		{QuoteApart(`/$a\b`, `\$`), `'/'\$'a'\\'b'`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestAShellReadsTheTextBack(t *testing.T) {
	const syntax = "''''\\\\\"$`!*?[]{}()~#=;&| \t\r\na-"
	random := rand.New(rand.NewPCG(1, 1))
	var script strings.Builder
	var texts []string
	for range 1000 {
		raw := make([]byte, random.IntN(8))
		for i := range raw {
			if raw[i] = syntax[random.IntN(len(syntax))]; random.IntN(4) == 0 {
				raw[i] = byte(1 + random.IntN(255))
			}
		}
		text := string(raw)
		for _, word := range []string{Quote(text), QuoteIfNeeded(text), QuoteApart(text, `\$`)} {
			script.WriteString(`printf '%s\0' ` + word + "\n")
			texts = append(texts, text)
		}
	}
	shell := exec.Command("/bin/sh")
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=/nonexistent", "LC_ALL=C"}
	shell.Stdin = strings.NewReader(script.String())
	out, err := shell.Output()
	got := strings.Split(string(out), "\x00")
	if err != nil || len(got) != len(texts)+1 {
		t.Fatalf("the shell read %d of %d words: %v", len(got)-1, len(texts), err)
	}
	for i, text := range texts {
		if got[i] != text {
			t.Errorf("%q came back as %q", text, got[i])
		}
	}
}
