package cmdexe

import "strings"

var cases = []struct{ text, want string }{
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
}

var faults = []string{"(a", "if a b", "for %i in (a)", "a >"}

var excesses = []string{
	strings.Repeat("call ", 5000),
	strings.Repeat("for %%i in (1 2 3) do ", 50) + "rem",
	"set X=" + strings.Repeat("x", 8000) + "\n" + strings.Repeat("%X% ", 20_000),
}
