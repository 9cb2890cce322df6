package rules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// wrapper is a program that runs the rest of its arguments.
type wrapper struct {
	values names
	idle   names // with one of these it runs nothing
	dir    names // give the folder to run in
	verbs  names // if set, one of these comes first, and more options follow it
	skip   int   // operands of its own before the command
	// packaged says that the program is named by its package.
	packaged bool
	moreEnv  bool // as in script.Inner
}

var (
	plain       = wrapper{}
	doas        = wrapper{values: "u C a", idle: "C L"}
	command     = wrapper{idle: "v V"}
	execute     = wrapper{values: "a"}
	nice        = wrapper{values: "n adjustment"}
	ionice      = wrapper{values: "c n class classdata", idle: "p P u"}
	timer       = wrapper{values: "f o format output"}
	timeout     = wrapper{values: "k s kill-after signal", skip: 1}
	stdbuf      = wrapper{values: "i o e input output error"}
	taskset     = wrapper{idle: "p pid", skip: 1}
	gosu        = wrapper{skip: 1}
	strace      = wrapper{values: "a b e E I o O p P s S u X output"}
	xvfb        = wrapper{values: "e f n p s w server-args server-num auth-file error-file"}
	sshpass     = wrapper{values: "p f d P"}
	caffeinate  = wrapper{values: "t w"}
	unshare     = wrapper{values: "R w S G root wd setuid setgid propagation", dir: "w wd"}
	dotenv      = wrapper{values: "e f v c file", moreEnv: true}
	uvx         = wrapper{values: "p from with python", packaged: true}
	environment = wrapper{
		values: "n p e C name prefix cwd directory project python with with-requirements extra group package " +
			"env-file environment spec index",
		dir: "cwd directory", verbs: "run exec",
	}
)

func (w wrapper) inner(call script.Call) []script.Inner {
	reader := syntax{values: w.values, ordered: true}
	args := reader.read(call.Argv[1:])
	dir := args.value(w.dir)
	if w.verbs != "" {
		// A verb that is not the first operand may follow an option that is not known, or a noun.
		at := slices.IndexFunc(args.operands, func(word script.Word) bool { return w.verbs.has(word.Text) })
		if at < 0 || at > 0 && !args.doubtful[0] && args.operand(0) != "tool" || args.idle() {
			return nil
		}
		w.packaged = call.Program() == "pipx" || args.operand(0) == "tool"
		args = reader.read(args.operands[at+1:])
		if args.has(w.dir) {
			dir = args.value(w.dir)
		}
	}
	if args.has("help version") || args.has(w.idle) || len(args.operands) < w.skip {
		return nil
	}
	words := args.operands[w.skip:]
	if w.packaged && len(words) > 0 {
		words = slices.Concat([]script.Word{packageProgram(words[0])}, words[1:])
	}
	return runs(words, script.Inner{Dir: dir, MoreEnv: w.moreEnv})
}

// assignments takes the leading NAME=VALUE words.
func assignments(words []script.Word) (env map[string]script.Word, rest []script.Word) {
	for ; len(words) > 0; words = words[1:] {
		name, _, found := strings.Cut(words[0].Certain(), "=")
		if !found {
			break
		}
		if env == nil {
			env = map[string]script.Word{}
		}
		env[name] = after(words[0], len(name)+1)
	}
	return env, words
}

var sudoSyntax = syntax{
	values:  "C D g h p R r T t U u close-from chdir group host prompt chroot role command-timeout type other-user user",
	ordered: true, prefixes: true,
}

func sudo(call script.Call) []script.Inner {
	args := sudoSyntax.read(call.Argv[1:])
	if args.has("e l v V K edit list validate help version") {
		return nil
	}
	env, argv := assignments(args.operands)
	inner := script.Inner{Env: env, Dir: args.value("D chdir")}
	if len(argv) == 0 && args.has("s i shell login") {
		return runsInput(call, inner)
	}
	return runs(argv, inner)
}

func su(call script.Call) []script.Inner {
	args := syntax{values: "c s g G u w command shell group supp-group user whitelist-environment", prefixes: true}.read(call.Argv[1:])
	switch commands := args.values("c command"); {
	case args.has("help version"):
		return nil
	case len(commands) > 0:
		return runsScript(commands[len(commands)-1:], script.Inner{})
	case args.has("u user"):
		return runs(args.operands, script.Inner{})
	}
	return runsInput(call, script.Inner{})
}

func env(call script.Call) []script.Inner {
	args := syntax{values: "u C S P a unset chdir split-string argv0", ordered: true, prefixes: true}.read(call.Argv[1:])
	if args.has("help version") {
		return nil
	}
	inner := script.Inner{Dir: args.value("C chdir"), CleanEnv: args.has("i ignore-environment")}
	for _, name := range args.values("u unset") {
		inner.Unset = append(inner.Unset, name.Text)
	}
	words := args.operands
	if args.operand(0) == "-" {
		inner.CleanEnv, words = true, words[1:]
	}
	if text := args.value("S split-string"); text != nil {
		// The string may hold more of env's own options.
		return runs(slices.Concat(call.Argv[:1], split([]script.Word{*text}, ""), words), inner)
	}
	inner.Env, words = assignments(words)
	return runs(words, inner)
}

func flock(call script.Call) []script.Inner {
	args := syntax{values: "w E timeout wait conflict-exit-code", ordered: true}.read(call.Argv[1:])
	switch {
	case args.idle() || len(args.operands) < 2:
		return nil
	case oneOf(args.operand(1), "-c|--command"):
		return runsScript(args.operands[2:], script.Inner{})
	}
	return runs(args.operands[1:], script.Inner{})
}

func chroot(call script.Call) []script.Inner {
	args := syntax{values: "userspec groups", ordered: true}.read(call.Argv[1:])
	if args.idle() || len(args.operands) == 0 {
		return nil
	}
	if args.operand(0) == "/" {
		return runs(args.operands[1:], script.Inner{Dir: &args.operands[0]})
	}
	return runs(args.operands[1:], script.Inner{Elsewhere: "the root folder " + args.operand(0)})
}

func watch(call script.Call) []script.Inner {
	args := syntax{values: "n q interval equexit", optional: "d", ordered: true}.read(call.Argv[1:])
	switch {
	case args.idle():
		return nil
	case args.has("x exec"):
		return runs(args.operands, script.Inner{})
	}
	return runsScript(args.operands, script.Inner{})
}

// typescript is the program named script.
func typescript(call script.Call) []script.Inner {
	args := syntax{values: "c E I O B T m o command"}.read(call.Argv[1:])
	if commands := args.values("c command"); len(commands) > 0 {
		return runsScript(commands[len(commands)-1:], script.Inner{})
	}
	// On BSD the command follows the file.
	words := syntax{values: "t", ordered: true}.read(call.Argv[1:]).operands
	return runs(words[min(1, len(words)):], script.Inner{})
}

func pythonModule(call script.Call) []script.Inner {
	words := call.Argv[1:]
	for len(words) > 0 && strings.HasPrefix(words[0].Text, "-") {
		// What follows the module is the module's, so the options are read one at a time.
		n := 1
		if oneOf(words[0].Text, "*m|*W|*X") && len(words[0].Text) < 5 {
			n = min(2, len(words))
		}
		args := syntax{values: "m c W X"}.read(words[:n])
		if args.has("c h V help version") {
			break
		}
		if module := args.value("m"); module != nil {
			return runs(append([]script.Word{packageProgram(*module)}, words[n:]...), script.Inner{})
		}
		words = words[n:]
	}
	return nil
}
