package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// gnu reads a GNU program's arguments. It returns none if the program would only talk.
func gnu(call script.Call, values names) arguments {
	args := syntax{values: values, prefixes: true}.read(call.Argv[1:])
	if args.has("help version") {
		return arguments{dashes: -1}
	}
	return args
}

func deletion(recursive bool) script.Effect {
	return script.Effect{Harm: script.Delete, Does: "deletes", Recursive: recursive}
}

func overwriting(does string) script.Effect {
	return script.Effect{Harm: script.Overwrite, Does: does, FollowsLinks: true}
}

func rm(call script.Call) []script.Effect {
	// In the shells of Windows these names are built in.
	windows := call.Dialect == script.PowerShell && call.Program() != "unlink" ||
		call.Dialect == script.CMD && call.Program() == "rmdir"
	args := gnu(call, "")
	if windows && strings.EqualFold(call.Argv[0].Text, call.Program()) {
		return nil
	}
	return on(args.operands, deletion(args.has("r R recursive")))
}

func rimraf(call script.Call) []script.Effect {
	args := syntax{}.read(call.Argv[1:])
	if args.idle() || args.has("h") {
		return nil
	}
	for i, word := range args.operands {
		if word.Glob == "" && strings.ContainsAny(word.Text, "*?[") {
			args.operands[i].Glob = word.Text
		}
	}
	return on(args.operands, deletion(true))
}

func shred(call script.Call) []script.Effect {
	return on(gnu(call, "n s iterations size random-source").operands, overwriting("shreds"))
}

func truncate(call script.Call) []script.Effect {
	args := gnu(call, "s r size reference")
	if oneOf(args.text("s size"), "+*|>*|%*") {
		return nil
	}
	return on(args.operands, overwriting("truncates"))
}

func dd(call script.Call) []script.Effect {
	var output []script.Word
	for _, word := range gnu(call, "").operands {
		if strings.HasPrefix(word.Text, "of=") {
			output = []script.Word{after(word, len("of="))}
		}
	}
	if len(output) == 0 || isSink(output[0]) {
		return nil
	}
	return on(output, overwriting("overwrites"))
}

func chmod(call script.Call) []script.Effect {
	args := gnu(call, "reference")
	// A mode such as -w looks like an option.
	return reassign(args, "reference r w x X s t", script.Effect{Does: "changes the modes of", FollowsLinks: true})
}

func chown(call script.Call) []script.Effect {
	args := gnu(call, "reference from")
	return reassign(args, "reference", script.Effect{Does: "changes the owners of", FollowsLinks: args.has("H L")})
}

// reassign takes the first operand for the new value, unless one of instead gives it.
func reassign(args arguments, instead names, effect script.Effect) []script.Effect {
	if !args.has("R recursive") {
		return nil
	}
	targets := args.operands
	if !args.has(instead) && len(targets) > 0 {
		targets = targets[1:]
	}
	effect.Harm, effect.Recursive = script.Reassign, true
	return on(targets, effect)
}

// sourcesAndDestination reads the operands of cp and mv.
func sourcesAndDestination(call script.Call) (sources, destination []script.Word) {
	args := gnu(call, "t S target-directory suffix")
	switch last := len(args.operands) - 1; {
	case args.has("t target-directory"):
		return args.operands, nil
	case last > 0:
		return args.operands[:last], args.operands[last:]
	}
	return nil, nil
}

func mv(call script.Call) []script.Effect {
	sources, destination := sourcesAndDestination(call)
	astray := keep(sources, func(word script.Word) bool {
		moved := len(word.Empty) > 0 && (oneOf(word.Text, "/*|*/") || strings.HasSuffix(word.Text, "/*"))
		return moved || path.Clean(word.Text) == "/" || path.Clean(word.Glob) == "/*"
	})
	return append(on(astray, script.Effect{Harm: script.Delete, Does: "moves away", Recursive: true}),
		on(keep(destination, func(word script.Word) bool { return isDevice(word) || word.Text == "/dev/null" }),
			overwriting("replaces"))...)
}

func cp(call script.Call) []script.Effect {
	sources, destination := sourcesAndDestination(call)
	if mentions(sources, "/dev/null|/dev/zero|/dev/random|/dev/urandom") {
		return on(keep(destination, func(word script.Word) bool { return !isSink(word) }), overwriting("overwrites"))
	}
	return on(keep(destination, isDevice), overwriting("overwrites"))
}

func tee(call script.Call) []script.Effect {
	return on(keep(gnu(call, "").operands, isDevice), overwriting("overwrites"))
}

// isSink reports whether a path is a device that stores nothing.
func isSink(word script.Word) bool {
	name, ok := strings.CutPrefix(path.Clean(word.Text), "/dev/")
	return ok && oneOf(name, "null|zero|full|random|urandom|std*|tty*|console|kmsg|fd/*|pts/*|tcp/*|udp/*")
}

func isDevice(word script.Word) bool {
	name, ok := strings.CutPrefix(path.Clean(word.Text), "/dev/")
	return ok && !isSink(word) && !oneOf(name, "shm|shm/*")
}

func tar(call script.Call) []script.Effect {
	words := call.Argv[1:]
	if len(words) > 0 && !strings.HasPrefix(words[0].Text, "-") {
		// The traditional first word is a cluster whose values follow it.
		var spelled []script.Word
		letters := words[0].Text
		words = words[1:]
		for _, letter := range strings.Split(letters, "") {
			spelled = append(spelled, script.Literal("-"+letter))
			if names("f C T X b").has(letter) && len(words) > 0 {
				spelled, words = append(spelled, words[0]), words[1:]
			}
		}
		words = append(spelled, words...)
	}
	args := syntax{values: "f C T X b I file directory files-from exclude exclude-from", prefixes: true}.read(words)
	if args.idle() || !args.has("remove-files") {
		return nil
	}
	effect := deletion(true)
	effect.Dir, effect.Partial = args.value("C directory"), args.has("X exclude-from") || args.value("T files-from") != nil
	return on(orHere(args.operands), effect)
}

func rsync(call script.Call) []script.Effect {
	args := syntax{values: "e f B T M rsh filter exclude include exclude-from include-from files-from rsync-path " +
		"chmod chown port timeout bwlimit link-dest copy-dest compare-dest backup-dir suffix temp-dir partial-dir " +
		"log-file password-file max-size min-size max-delete out-format info"}.read(call.Argv[1:])
	last := len(args.operands) - 1
	if last < 1 || args.idle() || args.has("n list-only") {
		return nil
	}
	var effects []script.Effect
	sources := args.operands[:last]
	if slices.ContainsFunc(args.options, func(o option) bool { return oneOf(o.name, "del|delete*") }) {
		var mirrored []script.Word
		destinations := args.lastOperands(1)
		for i, destination := range destinations {
			mirrored = append(mirrored, mirrors(args.operands[:last+1-len(destinations)+i], destination)...)
		}
		effects = deleteAnywhere(farthest(mirrored), "deletes what the source lacks from", true)
	}
	if args.has("remove-source-files remove-sent-files") {
		effects = append(effects, deleteAnywhere(sources, "moves away", args.has("f filter exclude include files-from"))...)
	}
	return effects
}

// mirrors returns the folders that rsync makes equal to its sources. A source
// without a final slash becomes a folder of that name in the destination.
func mirrors(sources []script.Word, destination script.Word) []script.Word {
	if len(sources) > 1 || onAnotherHost(destination) {
		return []script.Word{destination}
	}
	source := sources[0]
	name := source.Text[strings.LastIndexAny(source.Text, "/:")+1:]
	if source.Unknown != "" || source.Glob != "" || strings.Trim(name, ".") == "" {
		return []script.Word{destination}
	}
	target := under(&destination, script.Literal(name))
	target.Source = destination.Source
	return []script.Word{target}
}

func onAnotherHost(word script.Word) bool {
	host, _, found := strings.Cut(word.Text, ":")
	drive := len(host) == 1 && strings.HasPrefix(word.Text[1:], `:\`)
	return found && !drive && !strings.Contains(host, "/")
}

// farthest takes, of the words that may be a target, those on another host if there are any.
func farthest(candidates []script.Word) []script.Word {
	if far := keep(candidates, onAnotherHost); len(far) > 0 {
		return far
	}
	return candidates
}

// deleteAnywhere is for paths that may be written HOST:PATH.
func deleteAnywhere(paths []script.Word, does string, partial bool) []script.Effect {
	local := keep(paths, func(word script.Word) bool { return !onAnotherHost(word) })
	effects := on(local, script.Effect{Harm: script.Delete, Does: does, Recursive: true, Partial: partial})
	if far := keep(paths, onAnotherHost); len(far) > 0 {
		effects = append(effects, remote(does+" "+join(far, ", ").Text)...)
	}
	return effects
}
