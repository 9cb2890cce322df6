package pwsh

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/winrules/walktest"
)

var cases = []walktest.Case{
	{Text: "\ufeffa 1 `\r\n 2 # b\r\n<# c #> d", Want: "a|1|2; d"},
	{Text: `a –Force “x $env:out” ‘it’’s’ b'c d'`, Want: `a|-Force|x C:\out|it’s|bc d`},
	{Text: "a @\"\n$HOME \"q\"\n\"@ @'\n$x\n'@", Want: `a|/home/u "q"|$x`},
	{Text: "R`m x,y -Path:z -Confirm:$false", Want: "Rm|x|y|-Path:z|-Confirm:$false"},
	{Text: `$d = 'x' + "y"; $D += 'z'; a ${d}\k ~/n`, Want: `a|xyz\k|/home/u/n`},
	{Text: `a "p$(b)" | c && d || e`, Want: "b; a|p?; c; d; e"},
	{Text: `$c = 'rm'; & $c x; & { b } y`, Want: "rm|x; b; "},
	{Text: `pushd ..\v; a; popd; a $PWD $PSScriptRoot`, Want: `pushd|..\v; in C:\v|a; in C:\v|popd; a|C:\w|C:\w\tools`},
	{Text: `a (Join-Path $env:OUT b)`, Want: `Join-Path|C:\out|b; a|C:\out\b`},
	{Text: `$p = @{Path = 'x'; Recurse = $true}; a @p`, Want: "a|-Path:x|-Recurse:$true"},
	{Text: `$p = 'x'; if (t) { $p = 'y' } else { a $p }; a $p`, Want: "t; a|?; a|?"},
	{Text: `foreach ($p in 'x', 'y') { a $p }`, Want: "a|x; a|y"},
	{Text: `$p = 'x'; for ($i = 0; $i -lt 2; $i++) { a $p; $p = 'y' }`, Want: "a|?"},
	{Text: `do { a } until (b); try { c } catch [E] { d } finally { e }`, Want: "a; b; c; d; e"},
	{Text: `switch -Regex (a) { 'x' { b } default { c } }`, Want: "a; b; c"},
	{Text: `function f([string]$p) { a $p $q }; $q = 'late'; f x; f -p y`, Want: "f|x; a|x|late; f|-p|y; a|y|late"},
	{Text: `function f { param([Parameter(Mandatory = $true)]$p) a $p }`, Want: "a|?"},
	{Text: `param($p) a $p`, Want: "a|first"},
	{Text: `class C : B { [int]$n = 1; [void] M($p) { a $p } }`, Want: "a|?"},
	{Text: `[IO.Directory]::Delete("x", $true); $d = 'y'; $d.Delete()`, Want: "[IO.Directory]::Delete|x|$true; .Delete|y"},
	{Text: `a 2>&1 > x *>> y 2>$null; 'v' > z`, Want: "a|>x|>y; >z"},
	{Text: `a --% $x; b`, Want: "a|$x;|b"},
	{Text: `. ./vars.ps1; a $p`, Want: "./vars.ps1; a|?"},
}

func TestCalls(t *testing.T) { walktest.Calls(t, Walk, cases) }

func TestEmptyVariableIsNamed(t *testing.T) { walktest.EmptyVariable(t, Walk, "$env:GONE") }

func TestCallsBeforeAFaultAreReported(t *testing.T) {
	walktest.Faults(t, Walk, `a "b`, "a (b", "if (a) b", "}", "a |", "@'\nx")
}

func TestLimits(t *testing.T) {
	walktest.Limits(t, Walk,
		"$a = 'x'\n"+strings.Repeat("$a = $a + $a\n", 60),
		"$a = 1, 2\n"+strings.Repeat("$a = $a, $a\n", 60),
		"$a"+strings.Repeat(".b", 5000),
		strings.Repeat("$a = ", 5000),
	)
}

func FuzzWalk(f *testing.F) { walktest.Fuzz(f, Walk, cases) }
