package cmdexe

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/winrules/walktest"
)

var cases = []walktest.Case{
	{Text: "\ufeff@a 1 ^\r\n2\r\nrem b & c\r\n:: d\r\ne", Want: "a|1|2; e"},
	{Text: `r^d/s/q "a & b",c`, Want: "rd|/s/q|a & b|c"},
	{Text: `a ^& b & c && d || e | f`, Want: "a|&|b; c; d; e; f"},
	{Text: `cmd /c "rmdir /s /q "C:\work\game\src""`, Want: `cmd|/c|rmdir /s /q "C:\work\game\src"`},
	{Text: `cmd /d /c "C:\a b\x.exe" y`, Want: `cmd|/d|/c|"C:\a b\x.exe" y`},
	{Text: `a "say \"x y\""`, Want: `a|say "x y"`},
	{Text: "set \"X=abcdef\"\na %x:~1,2% %X:~-2% %X:CD=_% %out%", Want: `a|bc|ef|ab_ef|C:\out`},
	{Text: `set X=new& a %X%.`, Want: "a|."},
	{Text: "set \"X=a & b\"\n%X%", Want: "a; b"},
	{Text: "setlocal EnableDelayedExpansion\nset X=new& a !X!", Want: "setlocal|EnableDelayedExpansion; a|new"},
	{Text: `a p!X!`, Want: "a|p?"},
	{Text: `a %1 %2 "%~dp0x" %~nx0`, Want: `a|first|C:\w\tools\x|run.x`},
	{Text: "if /i not \"a\"==\"b\" (\na\n) else if exist x (b) else c", Want: "a; b; c"},
	{Text: "if defined Y set X=1\na %X%", Want: "a|?"},
	{Text: `for %%i in (x "y z") do a %%i "%%~ni"`, Want: "a|x|x; a|y z|y z"},
	{Text: `for %i in (x) do a %i.%i`, Want: "a|x.x"},
	{Text: `for /f "tokens=1,2" %%i in ('b ^| c') do a %%j`, Want: "b; c; a|?"},
	{Text: `for /r d %%i in (*.o) do a %%i`, Want: `a|d\?`},
	{Text: "cd /d D:\\a b\npushd ..\npopd\na", Want: `cd|/d|D:\a|b; in D:\a b|pushd|..; in D:\|popd; in D:\a b|a`},
	{Text: `>x a 2>nul b 2>&1 >>"y z"`, Want: "a|b|>x|>y z"},
	{Text: "call :s x\nexit /b\n:s\na %1", Want: "call|:s|x; a|x; exit|/b; a|?"},
	{Text: "goto s\nset X=1\n:s\na %X%", Want: "goto|s; a|?"},
	{Text: "setlocal\nset X=1\nendlocal\na %X%", Want: "setlocal; endlocal; a|?"},
	{Text: `call rd x`, Want: "call|rd|x; rd|x"},
}

func TestCalls(t *testing.T) { walktest.Calls(t, Walk, cases) }

func TestEmptyVariableIsNamed(t *testing.T) { walktest.EmptyVariable(t, Walk, "%GONE%") }

func TestCallsBeforeAFaultAreReported(t *testing.T) {
	walktest.Faults(t, Walk, "(a", "if a b", "for %i in (a)", "a >")
}

func TestLimits(t *testing.T) {
	walktest.Limits(t, Walk,
		strings.Repeat("call ", 5000),
		strings.Repeat("for %%i in (1 2 3) do ", 50)+"rem",
		"set X="+strings.Repeat("x", 8000)+"\n"+strings.Repeat("%X% ", 20_000),
	)
}

func FuzzWalk(f *testing.F) { walktest.Fuzz(f, Walk, cases) }
