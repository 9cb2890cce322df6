package sign

import (
	"strings"
	"testing"
)

func TestOnlyGitsObjectsAreSigned(t *testing.T) {
	id, who := strings.Repeat("a", 40), "Zo\xeb <z@example.test> 1700000000 +0100\n"
	header := "tree " + id + "\nparent " + id + "\nauthor " + who + "committer " + who
	tag := "object " + id + "\ntype commit\ntag v1\ntagger " + who
	for payload, want := range map[string]string{
		header + "\nsubject\n": "commit",
		header + "\n":          "commit",
		header + "encoding latin1\nmergetag object " + id + "\n type commit\n \n text\n\nsubject\n": "commit",
		strings.ReplaceAll(header, id, strings.Repeat("b", 64)) + "\nsubject\n":                     "commit",
		tag + "\none\n": "tag",

		"":                                      "",
		"certificate version 0.1\npusher a\n\n": "",
		"a contract\n" + header + "\n":          "",
		header:                                  "",
		header + "I owe you\n\n":                "",
		header + "\na\x00b":                     "",
		"tree " + id + "\n\nno author\n":        "",
		tag + "more\n\n":                        "",
		header + "\n" + strings.Repeat("x", maxObject): "",
	} {
		if got := kindOf([]byte(payload)); got != want {
			t.Errorf("%.200q: got %q, want %q", payload, got, want)
		}
	}
}

func TestASignatureIsNamedForItsHash(t *testing.T) {
	for size, name := range map[int]string{40: "gpgsig", 64: "gpgsig-sha256"} {
		tree := "tree " + strings.Repeat("a", size) + "\n"
		if got := string(withSignature([]byte(tree+"\nsubject\n\nbody\n"), []byte("A\n\nB\n"))); got != tree+name+" A\n \n B\n\nsubject\n\nbody\n" {
			t.Errorf("got %q", got)
		}
	}
}
