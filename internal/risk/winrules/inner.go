package winrules

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

// Inner is what a call of any dialect runs by way of a Windows shell.
func Inner(call script.Call) []script.Inner {
	if len(call.Argv) == 0 {
		return nil
	}
	args, first := call.Argv[1:], call.Argv[0]
	switch extension := strings.ToLower(path.Ext(first.Text)); {
	case extension == ".ps1":
		return []script.Inner{{File: &first, Dialect: script.PowerShell, Args: call.Argv}}
	case extension == ".bat", extension == ".cmd" && !slices.Contains([]string{"npm", "npx", "yarn", "pnpm"}, call.Program()):
		return []script.Inner{{File: &first, Dialect: script.CMD, Args: call.Argv}}
	}
	switch program := call.Program(); program {
	case "cmd":
		return append(asWritten(call), cmd(call.Dialect, args)...)
	case "pwsh", "powershell":
		return append(asWritten(call), powerShell(call)...)
	case "wsl":
		return wsl(args)
	case "invoke-expression", "iex":
		if text, known := expression(call); known && call.Dialect == script.PowerShell {
			return run(script.PowerShell, text)
		}
	case "start", "start-process", "saps", "invoke-command", "icm":
		if call.Dialect == script.PowerShell {
			return startProcess(program, bind(call))
		}
		if call.Dialect == script.CMD {
			return start(args)
		}
	}
	return nil
}

func run(dialect script.Dialect, text script.Word) []script.Inner {
	return []script.Inner{{Script: &text, Dialect: dialect}}
}

// line joins words with spaces. With quote, it quotes those that hold one, as Windows does.
func line(args []script.Word, quote bool) script.Word {
	var parts []script.Word
	for i, arg := range args {
		if i > 0 {
			parts = append(parts, script.Literal(" "))
		}
		if quote && strings.Contains(arg.Text, " ") {
			arg = winword.Concat(script.Literal(`"`), arg, script.Literal(`"`))
		}
		parts = append(parts, arg)
	}
	return winword.Concat(parts...)
}

func cmd(from script.Dialect, args []script.Word) []script.Inner {
	for i, arg := range args {
		flag := strings.ToLower(arg.Text)
		at := max(strings.Index(flag, "/c"), strings.Index(flag, "/k"))
		if at < 0 || flag[0] != '/' || at+2 > len(arg.Text) {
			continue
		}
		rest := args[i+1:]
		if at+2 < len(arg.Text) {
			rest = append([]script.Word{winword.From(arg, at+2)}, rest...)
		}
		if len(rest) == 0 {
			return nil
		}
		// PowerShell ends a string at an inner quote, so the first word is text, never a quoted name.
		text := rest[0]
		if len(rest) > 1 {
			text = line([]script.Word{text, line(rest[1:], from != script.CMD)}, false)
		}
		return run(script.CMD, text)
	}
	return nil
}

func powerShell(call script.Call) []script.Inner {
	inner, args := script.Inner{Dialect: script.PowerShell}, call.Argv[1:]
	for i := 0; i < len(args); i++ {
		flag, rest := strings.ToLower(args[i].Text), args[i+1:]
		name := strings.TrimLeft(flag, "-/")
		is := func(names string) bool {
			return slices.ContainsFunc(strings.Fields(names), func(full string) bool { return strings.HasPrefix(full, name) })
		}
		if name == flag || strings.ContainsAny(name, "/.") {
			name, rest = "file", args[i:]
			if call.Program() == "powershell" {
				name = "command"
			}
		}
		switch {
		case len(rest) == 0, name == "", is("interactive sta"):
			continue
		case rest[0].Text == "-":
			return fromInput(call)
		case is("command commandwithargs cwa"):
			text := line(rest, false)
			inner.Script = &text
		case is("file"):
			inner.File, inner.Args = &rest[0], rest
		case is("encodedcommand ec"):
			text := decode(rest[0])
			inner.Script = &text
		case is("workingdirectory wd") && name != "w":
			inner.Dir = &rest[0]
			i++
			continue
		case is("executionpolicy ep windowstyle inputformat if outputformat of version configurationname settingsfile encodedarguments"):
			i++
			continue
		default:
			continue
		}
		return []script.Inner{inner}
	}
	return fromInput(call)
}

func fromInput(call script.Call) []script.Inner {
	switch {
	case call.Input != nil:
		return run(script.PowerShell, *call.Input)
	case call.InputFile != nil:
		return []script.Inner{{File: call.InputFile, Dialect: script.PowerShell}}
	case call.Upstream != nil:
		return run(script.PowerShell, script.Unknown("$input", "it is piped from another command"))
	}
	return nil
}

func decode(word script.Word) script.Word {
	data, err := base64.StdEncoding.DecodeString(word.Text)
	if err == nil {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	if err != nil || word.Unknown != "" {
		return script.Unknown(word.Text, "it is not known to be base64")
	}
	return script.Literal(string(data))
}

// expression is the text that Invoke-Expression gets.
func expression(call script.Call) (text script.Word, known bool) {
	given := bind(call)
	args := slices.Concat(given["command"], given[""])
	if from := call.Upstream; len(args) == 0 && from != nil {
		if name := from.Program(); name != "write-output" && name != "echo" {
			return text, false
		}
		args = from.Argv[1:]
	}
	text = line(args, false)
	return text, text.Unknown == ""
}

func startProcess(program string, given bound) []script.Inner {
	argv := slices.Concat(given["filepath"], given[""], given["argumentlist"], given["args"])
	if program[0] == 'i' {
		// A script block has been reported where it stands.
		argv = given["filepath"]
		if len(argv) > 0 {
			return []script.Inner{{File: &argv[0], Dialect: script.PowerShell, Elsewhere: line(given["computername"], false).Text}}
		}
	}
	if len(argv) == 0 {
		return nil
	}
	// The arguments are joined into a Windows command line, which is split again.
	inner := run(script.CMD, line([]script.Word{line(argv[:1], true), line(argv[1:], false)}, false))
	if dir := given["workingdirectory"]; len(dir) > 0 {
		inner[0].Dir = &dir[0]
	}
	return inner
}

func start(args []script.Word) []script.Inner {
	var inner script.Inner
	titled := false
	for i := 0; i < len(args); i++ {
		switch {
		case strings.EqualFold(args[i].Text, "/d") && i+1 < len(args):
			i++
			inner.Dir = &args[i]
		case strings.HasPrefix(args[i].Source, `"`) && !titled:
			titled = true
		case !strings.HasPrefix(args[i].Text, "/"):
			inner.Argv = args[i:]
			return []script.Inner{inner}
		}
	}
	return nil
}

func wsl(args []script.Word) []script.Inner {
	var dir *script.Word
	for i := 0; i < len(args); i++ {
		switch text := args[i].Text; {
		case text == "--cd" && i+1 < len(args):
			i++
			dir = &args[i]
		case slices.Contains([]string{"-d", "--distribution", "-u", "--user", "--shell-type"}, text):
			i++
		case text == "--", text == "-e", text == "--exec":
		case strings.HasPrefix(text, "-"):
			return nil
		default:
			command := line(args[i:], true)
			return []script.Inner{{Script: &command, Dialect: script.Bash, Dir: dir}}
		}
	}
	return nil
}
