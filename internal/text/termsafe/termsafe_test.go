package termsafe

import "testing"

func TestEscaping(t *testing.T) {
	for _, c := range []struct{ in, line, name string }{
		{"src/naïve 文.go", "src/naïve 文.go", "src/naïve 文.go"},
		{"a\x1b[2Jb", `a\x1b[2Jb`, `"a\x1b[2Jb"`},
		{"a\nb\r", `a\nb\r`, `"a\nb\r"`},
		{"\xff\u009b", `\xff\u009b`, `"\xff\u009b"`},
		{"gpj.\u202eexe", `gpj.\u202eexe`, `"gpj.\u202eexe"`},
		{"a ", "a ", `"a "`},
	} {
		if got := Line(c.in); got != c.line || Line(got) != got {
			t.Errorf("Line(%q) = %s, want %s", c.in, got, c.line)
		}
		if got := Name(c.in); got != c.name {
			t.Errorf("Name(%q) = %s, want %s", c.in, got, c.name)
		}
	}
}
