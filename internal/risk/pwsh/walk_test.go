package pwsh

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

func TestCalls(t *testing.T) {
	for _, test := range cases {
		var got []string
		err := Walk(test.text, scope(), func(call script.Call) {
			if len(call.Assigned) == 0 {
				got = append(got, show(call))
			}
		})
		if joined := strings.Join(got, "; "); err != nil || joined != test.want {
			t.Errorf("%s\n got %s, %v\nwant %s", test.text, joined, err, test.want)
		}
	}
}

func TestEmptyVariableIsNamed(t *testing.T) {
	var got script.Word
	err := Walk(`rd "$env:GONE\*"`, scope(), func(call script.Call) { got = call.Argv[1] })
	if err != nil || got.Text != `\*` || got.Glob != `\\*` || got.Source != `"$env:GONE\*"` || !slices.Equal(got.Empty, []string{"GONE"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCallsBeforeAFaultAreReported(t *testing.T) {
	for _, fault := range faults {
		var got []string
		err := Walk("first\n"+fault, scope(), func(call script.Call) { got = append(got, call.Program()) })
		if err == nil || !slices.Contains(got, "first") {
			t.Errorf("%s: got %q, %v", fault, got, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, text := range append(excesses,
		strings.Repeat(" ", script.MaxSize+1), strings.Repeat("(", 5000), strings.Repeat("a\n", script.MaxCalls+1)) {
		if err := Walk(text, scope(), func(script.Call) {}); !errors.Is(err, script.ErrTooComplex) {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}

func FuzzWalk(f *testing.F) {
	for _, test := range cases {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = Walk(text, scope(), func(call script.Call) {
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
