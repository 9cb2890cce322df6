package cmdexe

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

var (
	builtins = strings.Fields("call cd chdir copy del dir echo endlocal erase exit goto md mkdir mklink move popd pushd rd ren rename rmdir set setlocal shift start type")
	runsRest = lazy.Regexp(`(?i)/[ckr]`)
)

// name cuts the command's name off text. A switch may be glued to it, and to some a path.
func (w *walker) name(text string) (name, rest string) {
	for {
		name, rest = field(text, delimiters, false)
		if name == "" || w.word(name).Text != "" {
			break
		}
		text = rest
	}
	if at := strings.IndexAny(name, `/\.:(`); at > 0 {
		head := strings.ToLower(w.word(name[:at]).Text)
		if slices.Contains(builtins, head) || name[at] == '/' && slices.Contains([]string{"cmd", "format", "cipher"}, head) {
			return name[:at], name[at:] + rest
		}
	}
	return name, rest
}

func (w *walker) simple(text string, redirects []redirect, upstream *script.Call) *script.Call {
	call := &script.Call{Dialect: script.CMD, Upstream: upstream}
	for _, r := range redirects {
		switch path := w.unquoted(w.late(r.path), false); {
		case strings.EqualFold(strings.TrimSuffix(path.Text, ":"), "nul"):
		case r.operator == "<":
			call.InputFile = &path
		default:
			call.Writes = append(call.Writes, script.Redirect{Path: path, Append: r.operator == ">>"})
		}
	}
	name, rest := w.name(text)
	w.split(call, name, delimiters, false)
	program := call.Program()
	builtin := slices.Contains(builtins, program) && strings.EqualFold(call.Argv[0].Text, program)
	switch at := runsRest().FindStringIndex(rest); {
	case program == "cmd" && at != nil && strings.Count(rest[:at[0]], fence)%2 == 0:
		w.split(call, rest[:at[1]], blanks, false)
		call.Argv = append(call.Argv, w.word(commandLine(rest[at[1]:])))
	case builtin && program != "start" && program != "set" && program != "echo":
		w.split(call, rest, delimiters, false)
	default:
		w.split(call, rest, blanks, !builtin)
	}
	if len(call.Argv)+len(call.Writes) == 0 {
		return nil
	}
	if builtin && program == "set" {
		call.Assigned = w.set(rest)
	}
	w.Report(call)
	if builtin {
		w.follow(program, call.Argv[1:], rest)
	}
	return call
}

func (w *walker) follow(program string, args []script.Word, rest string) {
	switch program {
	case "cd", "chdir", "pushd":
		if program == "pushd" {
			w.Push()
		}
		// The folder is the rest of the line, spaces and all.
		rest = strings.Trim(rest, blanks)
		if len(args) > 0 && strings.EqualFold(args[0].Text, "/d") {
			_, rest = field(rest, delimiters, false)
		}
		if dir := w.unquoted(strings.Trim(rest, blanks), false); dir.Text != "" {
			w.Dir = winword.Resolve(w.Dir, dir)
		}
	case "popd":
		w.Pop()
	case "endlocal":
		for _, name := range w.local {
			w.Set("env:"+name, script.Unknown("%"+name+"%", "endlocal restores it"))
		}
		w.local = nil
	case "setlocal":
		w.delayed = w.delayed || strings.Contains(strings.ToLower(rest), "enabledelayedexpansion")
	case "shift":
		w.argsUnknown = true
	case "goto", "exit":
		leaves := program == "exit" || strings.EqualFold(strings.Trim(rest, blanks), ":eof")
		w.returned = w.returned || leaves && w.forks == 0
		w.jumped = w.jumped || !leaves
	case "call":
		if len(args) > 0 && strings.HasPrefix(args[0].Text, ":") {
			w.subroutine(strings.ToLower(args[0].Text), args[1:])
		} else {
			w.again(rest)
		}
	}
}

func (w *walker) subroutine(name string, args []script.Word) {
	if w.labels[name] == 0 || w.active[name] {
		return
	}
	outer, unknown, returned, forks := w.Args, w.argsUnknown, w.returned, w.forks
	w.Args = append([]script.Word{{}}, args...)
	copy(w.Args[:1], outer)
	w.active[name], w.argsUnknown, w.returned, w.forks = true, false, false, 0
	w.run(&parser{lines: w.lines, next: w.labels[name], expand: w.percents}, true)
	w.active[name], w.Args, w.argsUnknown, w.returned, w.forks = false, outer, unknown, returned, forks
}

// set carries out an assignment, and returns the variable's name.
func (w *walker) set(text string) []string {
	text = strings.TrimLeft(text, blanks)
	computed := len(text) > 1 && text[0] == '/'
	if computed {
		text = strings.TrimLeft(text[2:], blanks)
	}
	if inside, quoted := strings.CutPrefix(text, `"`); quoted {
		text = inside
		if last := strings.LastIndexByte(text, '"'); last >= 0 {
			text = text[:last]
		}
	}
	left, right, found := strings.Cut(text, "=")
	if !found {
		return nil
	}
	name, value := w.word(left).Text, w.word(right)
	if computed || len(value.Text) > maxLine {
		name = strings.TrimRight(name, " +-*/%&|^<>")
		value = script.Unknown("%"+name+"%", "it is computed when the script runs")
	}
	if value.Text == "" {
		value.Empty = nil
	}
	w.Set("env:"+name, value)
	if w.jumped {
		w.skippable = append(w.skippable, name)
	}
	w.local = append(w.local, name)
	return []string{name}
}
