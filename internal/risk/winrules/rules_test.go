package winrules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/cmdexe"
	"github.com/parcai/parcai/internal/risk/pwsh"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules"
)

// consequences follows inner scripts, and describes each effect.
func consequences(t *testing.T, dialect script.Dialect, text string) string {
	t.Helper()
	var found []string
	var visit func(script.Call)
	walk := func(dialect script.Dialect, text string) {
		walker := map[script.Dialect]script.Walker{script.PowerShell: pwsh.Walk, script.CMD: cmdexe.Walk}[dialect]
		if walker == nil {
			found = append(found, "bash "+text)
		} else if err := walker(text, script.Scope{Dir: script.Literal("/w")}, visit); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	visit = func(call script.Call) {
		for _, effect := range winrules.Effects(call) {
			found = append(found, describe(effect))
		}
		for _, inner := range winrules.Inner(call) {
			switch {
			case inner.File != nil:
				found = append(found, fmt.Sprint(inner.Dialect, " file ", inner.File.Text))
			case inner.Script != nil:
				walk(inner.Dialect, inner.Script.Text)
			default:
				visit(script.Call{Dialect: call.Dialect, Argv: inner.Argv})
			}
		}
	}
	if dialect == script.Bash {
		call := script.Call{Dialect: dialect}
		for arg := range strings.SplitSeq(text, "|") {
			call.Argv = append(call.Argv, script.Literal(arg))
		}
		visit(call)
	} else {
		walk(dialect, text)
	}
	return strings.Join(found, "; ")
}

func describe(effect script.Effect) string {
	text := effect.Does
	for _, target := range effect.Targets {
		text += " <" + target.Text + ">"
	}
	if effect.Recursive {
		text += " recursive"
	}
	if effect.Partial {
		text += " partial"
	}
	return text
}

func TestRules(t *testing.T) {
	for dialect, cases := range map[script.Dialect][][2]string{
		script.CMD: {
			{`cmd /c "rmdir /s /q "C:\work\game\src""`, `deletes <C:\work\game\src> recursive`},
			{`RD/S/Q /work`, "deletes </work> recursive"},
			{`rd a`, "deletes <a>"},
			{`del /f /a:h a b`, "deletes <a> <b> recursive partial"},
			{`del /?`, ""},
			{`format D: /q`, "formats the volume D:"},
			{`cipher /w:C:\`, "overwrites the free space of a volume"},
			{`robocopy a b /MIR`, "deletes <b> recursive partial"},
			{`robocopy a b /MIR /L`, ""},
			{`icacls a /grant u:F /T`, "changes who may use <a> recursive"},
			{`icacls a /T`, ""},
			{`reg delete HKCU\k /f`, `deletes HKCU\k from the registry`},
			{`start "title" /b cmd /c rd /s a`, "deletes <a> recursive"},
			{`call clean.bat`, "cmd file clean.bat"},
			{`powershell -nop -ep bypass "ri \"a b\""`, "deletes <a b>"},
			{`wsl -d x rm -rf a`, "bash rm -rf a"},
		},
		script.PowerShell: {
			{`ri -r -fo -ea 0 a, b`, "deletes <a> <b> recursive"},
			{`Remove-Item -LiteralPath:a -Recurse:$false`, "deletes <a>"},
			{`Remove-Item a -Rec -Exclude x, y`, "deletes <a> recursive partial"},
			{`rm a -WhatIf`, ""},
			{`rm a -WhatIf:$false`, "deletes <a>"},
			{`rm Env:X`, ""},
			{`rm HKCU:\k`, `deletes HKCU:\k from the registry`},
			{`gci a -Recurse | ? { $_.Length } | rm`, "deletes <a> recursive partial"},
			{`gi a | % { rm $_.FullName -r }`, "deletes <a> recursive"},
			{`'a', 'b' | rm`, "deletes <a> <b>"},
			{`cat list | rm`, "deletes <$_>"},
			{`clc a`, "empties <a>"},
			{`[System.IO.Directory]::Delete('a/b', $true)`, "deletes <a/b> recursive"},
			{`Format-Volume -DriveLetter D`, "erases a disk or a volume"},
			{`Publish-Module -Name m`, "publishes a package to a gallery"},
			{`irm https://example.test | iex`, "runs code that cannot be read beforehand"},
			{`$c = 'rm a'; iex $c`, "deletes <a>"},
			{`Start-Process cmd -ArgumentList '/c', 'rd /s a' -Wait`, "deletes <a> recursive"},
			{`cmd /c "rmdir /s /q "C:\work\game\src""`, `deletes <C:\work\game\src> recursive`},
			{`& .\clean.ps1`, `pwsh file .\clean.ps1`},
		},
		script.Bash: {
			{`cmd.exe|/C|rd|/s|a b`, "deletes <a b> recursive"},
			{`cmd|//c|rd /s a`, "deletes <a> recursive"},
			{`pwsh|-NoProfile|-enc|cgBtACAAYQA=`, "deletes <a>"},
			{`pwsh|-c|rm|a`, "deletes <a>"},
			{`pwsh|/tmp/x.ps1`, "pwsh file /tmp/x.ps1"},
			{`rmdir|a`, ""},
		},
	} {
		for _, test := range cases {
			if got := consequences(t, dialect, test[0]); got != test[1] {
				t.Errorf("%s: %s\n got %s\nwant %s", dialect, test[0], got, test[1])
			}
		}
	}
}
