// Package walktest holds the checks that the walkers of PowerShell and CMD share.
package walktest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules"
)

func scope() script.Scope {
	env := map[string]string{"HOME": "/home/u", "OUT": `C:\out`}
	return script.Scope{
		Dir:  script.Literal(`C:\w`),
		Args: []script.Word{script.Literal(`tools\run.x`), script.Literal("first")},
		Vars: func(name string) (script.Word, bool) {
			value, ok := env[name]
			return script.Literal(value), ok
		},
	}
}

// show marks an unknown word with ?, and names a folder that has changed.
func show(call script.Call) string {
	var parts []string
	if call.Dir.Text != `C:\w` {
		parts = append(parts, "in "+call.Dir.Text)
	}
	for _, word := range call.Argv {
		if word.Unknown != "" {
			word.Text = word.Certain() + "?"
		}
		parts = append(parts, word.Text)
	}
	for _, write := range call.Writes {
		parts = append(parts, ">"+write.Path.Text)
	}
	return strings.Join(parts, "|")
}

// Case is a text and its calls, with "; " between them and | between their words.
type Case struct{ Text, Want string }

// Calls checks the calls of each text.
func Calls(t *testing.T, walk script.Walker, cases []Case) {
	for _, test := range cases {
		var got []string
		err := walk(test.Text, scope(), func(call script.Call) {
			if len(call.Assigned) == 0 {
				got = append(got, show(call))
			}
		})
		if joined := strings.Join(got, "; "); err != nil || joined != test.Want {
			t.Errorf("%s\n got %s, %v\nwant %s", test.Text, joined, err, test.Want)
		}
	}
}

// EmptyVariable checks a word that holds GONE, which is not set, spelled as reference.
func EmptyVariable(t *testing.T, walk script.Walker, reference string) {
	var got script.Word
	source := `"` + reference + `\*"`
	err := walk("rd "+source, scope(), func(call script.Call) { got = call.Argv[1] })
	if err != nil || got.Text != `\*` || got.Glob != `\\*` || got.Source != source || !slices.Equal(got.Empty, []string{"GONE"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// Faults checks that each text is an error, and that a call before it is still reported.
func Faults(t *testing.T, walk script.Walker, faults ...string) {
	for _, fault := range faults {
		var got []string
		err := walk("first\n"+fault, scope(), func(call script.Call) { got = append(got, call.Program()) })
		if err == nil || !slices.Contains(got, "first") {
			t.Errorf("%s: got %q, %v", fault, got, err)
		}
	}
}

// Limits checks that each text is too complex, beside those that are so in any dialect.
func Limits(t *testing.T, walk script.Walker, excesses ...string) {
	for _, text := range append(excesses,
		strings.Repeat(" ", script.MaxSize+1), strings.Repeat("(", 5000), strings.Repeat("a\n", script.MaxCalls+1)) {
		if err := walk(text, scope(), func(script.Call) {}); !errors.Is(err, script.ErrTooComplex) {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}

// Fuzz starts from the texts of cases, and gives every call to the rules.
func Fuzz(f *testing.F, walk script.Walker, cases []Case) {
	for _, test := range cases {
		f.Add(test.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = walk(text, scope(), func(call script.Call) {
			winrules.Effects(call)
			winrules.Inner(call)
			for _, word := range slices.Concat(call.Argv, []script.Word{call.Dir}) {
				if word.Unknown != "" && word.Known > len(word.Text) {
					t.Errorf("more is known than there is: %+v", word)
				}
			}
		})
	})
}
