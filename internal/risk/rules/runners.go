package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/recipes"
	"github.com/parcai/parcai/internal/risk/script"
)

func gnuMake(call script.Call) []script.Inner {
	args := syntax{
		values:   "C f I o W E directory file makefile include-dir old-file assume-old what-if new-file assume-new eval",
		optional: "j l O",
	}.read(call.Argv[1:])
	var in *script.Word
	for _, step := range args.values("C directory") {
		in = new(under(in, step))
	}
	dir, readable := call.Folder(in)
	if !readable || args.idle() || args.has("n q t h v just-print recon question touch") {
		return nil
	}
	// The number after -j is no goal.
	operands := keep(args.operands, func(word script.Word) bool {
		return strings.Trim(word.Text, "0123456789.") != "" && (word.Unknown == "" || !strings.Contains(word.Text, "nproc"))
	})
	return recipes.Make(call, dir, args.values("f file makefile"), operands)
}

func just(call script.Call) []script.Inner {
	words := slices.Clone(call.Argv[1:])
	var set []script.Word
	for at := slices.IndexFunc(words, isSetOption); at >= 0 && at+2 < len(words) && len(set) < mostOwnWords; at = slices.IndexFunc(words, isSetOption) {
		set, words = append(set, join(words[at+1:at+3], "=")), slices.Delete(words, at, at+3)
	}
	args := syntax{values: "f d E justfile working-directory dotenv-path dotenv-filename shell shell-arg color", ordered: true}.read(words)
	if args.has("c command") {
		return runs(args.operands, script.Inner{Via: script.Indirect})
	}
	dir, readable := call.Folder(nil)
	if !readable || args.idle() || args.has("n l s e h V list show summary dump edit evaluate fmt init variables groups choose completions") {
		return nil
	}
	return recipes.Just(call, dir, args.text("f justfile"), append(set, args.operands...))
}

func isSetOption(word script.Word) bool { return word.Text == "--set" }

func composer(call script.Call) []script.Inner {
	args := syntax{values: "d working-dir timeout"}.read(call.Argv[1:])
	words, in := args.operands, args.value("d working-dir")
	if oneOf(args.operand(0), "run|run-script|exec") {
		words = words[1:]
	}
	dir, readable := call.Folder(in)
	switch {
	case args.idle() || len(words) == 0:
		return nil
	case args.operand(0) == "exec":
		return runs(words, script.Inner{Dir: in, Via: script.Indirect})
	case !readable:
		return nil
	}
	p := recipes.FindPackage(call.Files, dir, "composer.json")
	if verb := args.operand(0); oneOf(verb, "install|update") && !args.has("no-scripts") {
		return slices.Concat(p.Run("pre-"+verb+"-cmd", nil), p.Run("post-"+verb+"-cmd", nil))
	}
	return p.Run(words[0].Text, words[1:])
}

func deno(call script.Call) []script.Inner {
	reader := syntax{values: "c config cwd", ordered: true}
	first := reader.read(call.Argv[1:])
	if len(first.operands) == 0 {
		return nil
	}
	args := reader.read(first.operands[1:])
	if name, isPackage := strings.CutPrefix(args.operand(0), "npm:"); isPackage && oneOf(first.operand(0), "run|x") {
		return runs(slices.Concat([]script.Word{packageProgram(script.Literal(name))}, args.operands[1:]), script.Inner{Via: script.Indirect})
	}
	dir, readable := call.Folder(nil)
	if first.operand(0) != "task" || !readable || args.idle() || len(args.operands) == 0 {
		return nil
	}
	p := recipes.FindPackage(call.Files, dir, "deno.json", "deno.jsonc")
	if !p.Has(args.operand(0)) {
		return runsScripts(call, args.operands[:1])
	}
	return p.Run(args.operand(0), args.operands[1:])
}

// java runs a client that comes as an archive, such as jenkins-cli.jar. Any other is taken for the project's own.
func java(call script.Call) []script.Inner {
	at := slices.IndexFunc(call.Argv, func(word script.Word) bool { return word.Text == "-jar" }) + 1
	if at == 0 || at == len(call.Argv) {
		return nil
	}
	name := strings.TrimRight(strings.TrimSuffix(path.Base(call.Argv[at].Text), ".jar"), "-.0123456789")
	if !known(name) && !oneOf(name, "*cli|*client") {
		return nil
	}
	return runs(slices.Concat([]script.Word{script.Literal(name)}, call.Argv[at+1:]), script.Inner{Via: script.Indirect})
}
