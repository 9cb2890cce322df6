package pwsh

import "strings"

var cases = []struct{ text, want string }{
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
}

var faults = []string{`a "b`, "a (b", "if (a) b", "}", "a |", "@'\nx"}

var excesses = []string{
	"$a = 'x'\n" + strings.Repeat("$a = $a + $a\n", 60),
	"$a = 1, 2\n" + strings.Repeat("$a = $a, $a\n", 60),
	"$a" + strings.Repeat(".b", 5000),
	strings.Repeat("$a = ", 5000),
}
