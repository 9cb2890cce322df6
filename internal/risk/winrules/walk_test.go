package winrules_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/cmdexe"
	"github.com/parcai/parcai/internal/risk/pwsh"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules"
)

// example is a text and its calls, with "; " between them and | between their words.
type example struct{ text, want string }

var walkers = map[string]struct {
	walk  script.Walker
	calls []example
	// unset spells the variable GONE.
	unset string
	// faults do not parse, and excesses are past a limit.
	faults, excesses []string
}{
	"cmdexe": {
		walk: cmdexe.Walk,
		calls: []example{
			{"\ufeff@a 1 ^\r\n2\r\nrem b & c\r\n:: d\r\ne", "a|1|2; e"},
			{`r^d/s/q "a & b",c`, "rd|/s/q|a & b|c"},
			{`a ^& b & c && d || e | f`, "a|&|b; c; d; e; f"},
			{`cmd /c "rmdir /s /q "C:\work\game\src""`, `cmd|/c|rmdir /s /q "C:\work\game\src"`},
			{`cmd /d /c "C:\a b\x.exe" y`, `cmd|/d|/c|"C:\a b\x.exe" y`},
			{`a "say \"x y\""`, `a|say "x y"`},
			{"set \"X=abcdef\"\na %x:~1,2% %X:~-2% %X:CD=_% %out%", `a|bc|ef|ab_ef|C:\out`},
			{`set X=new& a %X%.`, "a|."},
			{"set \"X=a & b\"\n%X%", "a; b"},
			{"setlocal EnableDelayedExpansion\nset X=new& a !X!", "setlocal|EnableDelayedExpansion; a|new"},
			{`a p!X!`, "a|p?"},
			{`a %1 %2 "%~dp0x" %~nx0`, `a|first|C:\w\tools\x|run.x`},
			{"if /i not \"a\"==\"b\" (\na\n) else if exist x (b) else c", "a; b; c"},
			{"if defined Y set X=1\na %X%", "a|?"},
			{`for %%i in (x "y z") do a %%i "%%~ni"`, "a|x|x; a|y z|y z"},
			{`for %i in (x) do a %i.%i`, "a|x.x"},
			{`for /f "tokens=1,2" %%i in ('b ^| c') do a %%j`, "b; c; a|?"},
			{`for /r d %%i in (*.o) do a %%i`, `a|d\?`},
			{"cd /d D:\\a b\npushd ..\npopd\na", `cd|/d|D:\a|b; in D:\a b|pushd|..; in D:\|popd; in D:\a b|a`},
			{`>x a 2>nul b 2>&1 >>"y z"`, "a|b|>x|>y z"},
			{"call :s x\nexit /b\n:s\na %1", "call|:s|x; a|x; exit|/b; a|?"},
			{"goto s\nset X=1\n:s\na %X%", "goto|s; a|?"},
			{"setlocal\nset X=1\nendlocal\na %X%", "setlocal; endlocal; a|?"},
			{`call rd x`, "call|rd|x; rd|x"},
		},
		unset:  "%GONE%",
		faults: []string{"(a", "if a b", "for %i in (a)", "a >"},
		excesses: []string{
			strings.Repeat("call ", 5000),
			strings.Repeat("for %%i in (1 2 3) do ", 50) + "rem",
			"set X=" + strings.Repeat("x", 8000) + "\n" + strings.Repeat("%X% ", 20_000),
		},
	},
	"pwsh": {
		walk: pwsh.Walk,
		calls: []example{
			{"\ufeffa 1 `\r\n 2 # b\r\n<# c #> d", "a|1|2; d"},
			{`a –Force “x $env:out” ‘it’’s’ b'c d'`, `a|-Force|x C:\out|it’s|bc d`},
			{"a @\"\n$HOME \"q\"\n\"@ @'\n$x\n'@", `a|/home/u "q"|$x`},
			{"R`m x,y -Path:z -Confirm:$false", "Rm|x|y|-Path:z|-Confirm:$false"},
			{`$d = 'x' + "y"; $D += 'z'; a ${d}\k ~/n`, `a|xyz\k|/home/u/n`},
			{`a "p$(b)" | c && d || e`, "b; a|p?; c; d; e"},
			{`$c = 'rm'; & $c x; & { b } y`, "rm|x; b; "},
			{`pushd ..\v; a; popd; a $PWD $PSScriptRoot`, `pushd|..\v; in C:\v|a; in C:\v|popd; a|C:\w|C:\w\tools`},
			{`a (Join-Path $env:OUT b)`, `Join-Path|C:\out|b; a|C:\out\b`},
			{`$p = @{Path = 'x'; Recurse = $true}; a @p`, "a|-Path:x|-Recurse:$true"},
			{`$p = 'x'; if (t) { $p = 'y' } else { a $p }; a $p`, "t; a|?; a|?"},
			{`foreach ($p in 'x', 'y') { a $p }`, "a|x; a|y"},
			{`$p = 'x'; for ($i = 0; $i -lt 2; $i++) { a $p; $p = 'y' }`, "a|?"},
			{`do { a } until (b); try { c } catch [E] { d } finally { e }`, "a; b; c; d; e"},
			{`switch -Regex (a) { 'x' { b } default { c } }`, "a; b; c"},
			{`function f([string]$p) { a $p $q }; $q = 'late'; f x; f -p y`, "f|x; a|x|late; f|-p|y; a|y|late"},
			{`function f { param([Parameter(Mandatory = $true)]$p) a $p }`, "a|?"},
			{`param($p) a $p`, "a|first"},
			{`class C : B { [int]$n = 1; [void] M($p) { a $p } }`, "a|?"},
			{`[IO.Directory]::Delete("x", $true); $d = 'y'; $d.Delete()`, "[IO.Directory]::Delete|x|$true; .Delete|y"},
			{`a 2>&1 > x *>> y 2>$null; 'v' > z`, "a|>x|>y; >z"},
			{`a --% $x; b`, "a|$x;|b"},
			{`. ./vars.ps1; a $p`, "./vars.ps1; a|?"},
		},
		unset:  "$env:GONE",
		faults: []string{`a "b`, "a (b", "if (a) b", "}", "a |", "@'\nx"},
		excesses: []string{
			"$a = 'x'\n" + strings.Repeat("$a = $a + $a\n", 60),
			"$a = 1, 2\n" + strings.Repeat("$a = $a, $a\n", 60),
			"$a" + strings.Repeat(".b", 5000),
			strings.Repeat("$a = ", 5000),
		},
	},
}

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
	for name, w := range walkers {
		for _, test := range w.calls {
			var got []string
			err := w.walk(test.text, scope(), func(call script.Call) {
				if len(call.Assigned) == 0 {
					got = append(got, show(call))
				}
			})
			if joined := strings.Join(got, "; "); err != nil || joined != test.want {
				t.Errorf("%s: %s\n got %s, %v\nwant %s", name, test.text, joined, err, test.want)
			}
		}
	}
}

func TestEmptyVariableIsNamed(t *testing.T) {
	for name, w := range walkers {
		var got script.Word
		source := `"` + w.unset + `\*"`
		err := w.walk("rd "+source, scope(), func(call script.Call) { got = call.Argv[1] })
		if err != nil || got.Text != `\*` || got.Glob != `\\*` || got.Source != source || !slices.Equal(got.Empty, []string{"GONE"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestCallsBeforeAFaultAreReported(t *testing.T) {
	for name, w := range walkers {
		for _, fault := range w.faults {
			var got []string
			err := w.walk("first\n"+fault, scope(), func(call script.Call) { got = append(got, call.Program()) })
			if err == nil || !slices.Contains(got, "first") {
				t.Errorf("%s: %s: got %q, %v", name, fault, got, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	inAnyDialect := []string{strings.Repeat(" ", script.MaxSize+1), strings.Repeat("(", 5000), strings.Repeat("a\n", script.MaxCalls+1)}
	for name, w := range walkers {
		for _, text := range slices.Concat(w.excesses, inAnyDialect) {
			if err := w.walk(text, scope(), func(script.Call) {}); !errors.Is(err, script.ErrTooComplex) {
				t.Errorf("%s: %.40q: got %v", name, text, err)
			}
		}
	}
}

// FuzzWalk gives every call that either walker finds to the rules.
func FuzzWalk(f *testing.F) {
	for _, test := range slices.Concat(walkers["cmdexe"].calls, walkers["pwsh"].calls) {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, w := range walkers {
			_ = w.walk(text, scope(), func(call script.Call) {
				winrules.Effects(call)
				winrules.Inner(call)
				for _, word := range slices.Concat(call.Argv, []script.Word{call.Dir}) {
					if word.Unknown != "" && word.Known > len(word.Text) {
						t.Errorf("%s: more is known than there is: %+v", name, word)
					}
				}
			})
		}
	})
}
