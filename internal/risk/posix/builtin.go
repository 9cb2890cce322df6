package posix

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// builtin follows what a command does to the shell itself.
func (w *walker) builtin(argv []word, call *script.Call) outcome {
	for len(argv) > 1 && (argv[0].Text == "builtin" || argv[0].Text == "command") {
		for argv = argv[1:]; len(argv) > 1 && (argv[0].Text == "-p" || argv[0].Text == "--"); {
			argv = argv[1:]
		}
	}
	name, args := argv[0].Text, argv[1:]
	switch name {
	case "cd", "pushd", "popd":
		return w.changeFolder(name, args, call.Vanished)
	case "exit", "return", "break", "continue":
		return w.jump(name, args)
	case "true", ":", "false":
		return w.decided(name != "false")
	case "[":
		return w.testWords(args[:max(len(args)-1, 0)])
	case "test":
		return w.testWords(args)
	case "eval":
		return w.evaluate(w.concat(withoutDashes(args), " "))
	case "source", ".":
		return w.include(withoutDashes(args))
	}
	w.update(name, args)
	return w.either()
}

// update follows the commands that have no bearing on control flow.
func (w *walker) update(name string, args []word) {
	switch name {
	case "set":
		w.set(args)
	case "shift":
		w.shift(args)
	case "unset":
		w.unset(args)
	case "export", "declare", "typeset", "local", "readonly":
		w.declareAll(name, args, nil)
	case "read", "mapfile", "readarray", "getopts":
		w.read(name, args)
	case "printf":
		if len(args) > 1 && args[0].Text == "-v" {
			w.forget(args[1].Text, "is set by printf")
		}
	case "trap":
		args = withoutDashes(args)
		if len(args) > 1 && !strings.HasPrefix(args[0].Text, "-") {
			w.shell.traps = append(w.shell.traps, args[0])
		}
	case "alias":
		for _, arg := range args {
			if alias, _, defines := strings.Cut(arg.Certain(), "="); defines {
				w.functions = w.functions.with(w, aliasKey(alias), &function{text: after(arg, len(alias)+1)})
			}
		}
	default:
		w.noteWrites(name, args)
	}
}

func withoutDashes(args []word) []word {
	if len(args) > 0 && args[0].Text == "--" {
		return args[1:]
	}
	return args
}

// evaluate walks a word as code. Unknown parts stand as written, so they come out unknown again.
func (w *walker) evaluate(code word) outcome {
	if code.Unknown == "" {
		return w.run(code.Text)
	}
	w.obscure()
	if code.Known > 0 || strings.ContainsAny(code.Text, ";&\n") {
		w.state = w.settle(w.run(code.Text))
	}
	return w.either()
}

func (w *walker) include(args []word) outcome {
	if len(args) == 0 {
		return w.either()
	}
	text, readable := "", false
	if file := w.resolve(args[0]); exact(file) && w.scope.Source != nil {
		text, readable = w.scope.Source(file.Text)
	}
	if !readable {
		w.obscure()
		w.wrote = true
		return w.either()
	}
	var own *variable
	if len(args) > 1 {
		own = &variable{values: args[1:]}
	}
	outer := w.file
	w.file = &args[0]
	result := w.framed(own, func() outcome {
		result := w.run(text)
		w.frame.locals = nil // What a sourced file declares outlives it.
		return result
	})
	w.file = outer
	return result
}

func (w *walker) set(args []word) {
	for ; len(args) > 0; args = args[1:] {
		option := args[0].Text
		if option == "--" || option == "" || option[0] != '-' && option[0] != '+' {
			w.args = &variable{values: withoutDashes(args)}
			return
		}
		letters := option[1:]
		if strings.Contains(letters, "o") && len(args) > 1 {
			args = args[1:]
			letters += map[string]string{"errexit": "e", "nounset": "u", "allexport": "a", "noglob": "f"}[args[0].Text]
		}
		for letter, flag := range map[rune]*bool{'e': &w.errexit, 'u': &w.nounset, 'a': &w.allexport, 'f': &w.noglob} {
			if strings.ContainsRune(letters, letter) && (letter != 'f' || w.dialect != script.Zsh) {
				*flag = option[0] == '-'
			}
		}
	}
}

func (w *walker) shift(args []word) {
	n, err := number(args)
	if len(args) == 0 {
		n, err = 1, nil
	}
	switch values := w.args.values; {
	case w.args.vague != "":
	case err != nil || !allExact(values[:min(max(n, 0), len(values))]):
		w.args = unknownList("the arguments were shifted by an unknown number")
	case n >= 0 && n <= len(values):
		w.args = &variable{values: values[n:]}
	}
}

func allExact(values []word) bool {
	return !slices.ContainsFunc(values, func(value word) bool { return !exact(value) })
}

func (w *walker) unset(args []word) {
	functions := len(args) > 0 && args[0].Text == "-f"
	for _, arg := range args {
		switch name := arg.Text; {
		case functions:
			w.functions = w.functions.with(w, name, nil)
		case strings.Contains(name, "["):
			w.forget(name, "is an array that cannot be followed")
		case !w.lookup(name).readonly:
			w.bind(name, unsetVariable)
		}
	}
}

func (w *walker) read(builtin string, args []word) {
	const because = "is read from input"
	implied, valued := "MAPFILE", "dnOsuCc"
	switch builtin {
	case "read":
		implied, valued = "REPLY", "dinNptu"
	case "getopts":
		implied, args = "OPTARG", args[min(1, len(args)):min(2, len(args))]
	}
	w.forget(implied, because)
	for i := 0; i < len(args); i++ {
		switch text := args[i].Text; {
		case args[i].Unknown != "":
			w.obscure()
		case len(text) < 2 || text[0] != '-':
			w.forget(text, because)
		case strings.IndexAny(text, valued) == len(text)-1 && w.dialect != script.Zsh:
			i++
		}
	}
}
