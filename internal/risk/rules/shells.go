package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// shellScript returns what a shell runs. It reports piped if that is on its input.
func shellScript(call script.Call) (inner script.Inner, piped bool) {
	args := syntax{values: "o O rcfile init-file", ordered: true, plus: true}.read(call.Argv[1:])
	inner.Dialect = script.Bash
	if call.Program() == "zsh" {
		inner.Dialect = script.Zsh
	}
	operands := args.operands
	switch {
	case args.has("n help version") || args.has("c") && len(operands) == 0:
	case args.has("c"):
		inner.Script, inner.Args = &operands[0], operands[1:]
		if len(inner.Args) == 0 {
			inner.Args = call.Argv[:1]
		}
	case len(operands) > 0 && !args.has("s") && !oneOf(operands[0].Text, "-|/dev/stdin"):
		inner.File, inner.Args = &operands[0], operands
	default:
		if len(operands) > 0 && oneOf(operands[0].Text, "-|/dev/stdin") {
			operands = operands[1:]
		}
		inner.Script, inner.File = input(call)
		inner.Args = slices.Concat(call.Argv[:1], operands)
		piped = call.Upstream != nil
	}
	return inner, piped
}

func shell(call script.Call) []script.Inner {
	if inner, _ := shellScript(call); inner.Script != nil || inner.File != nil {
		return []script.Inner{inner}
	}
	return nil
}

func opaque(call script.Call) []script.Effect {
	inner, piped := shellScript(call)
	source := cmp.Or(inner.Script, inner.File)
	from := ""
	switch {
	case source == nil && piped:
		from = cmp.Or(producer(call).Program(), "another command")
	case source != nil && source.Unknown != "":
		// As in sh -c "$(curl URL)" and sh <(curl URL).
		if command := strings.TrimLeft(source.Source, "\"$<(` "); oneOf(command, "curl *|wget *|base64 *") {
			from, _, _ = strings.Cut(command, " ")
		}
	}
	if from == "" {
		return nil
	}
	return []script.Effect{{Harm: script.Opaque, Does: "runs the output of " + from + " as a script, which cannot be read beforehand"}}
}

func isFed(call script.Call) bool {
	return call.Input != nil || call.InputFile != nil || call.Upstream != nil
}

// runsInput is for a program that starts a shell on its own input.
func runsInput(call script.Call, inner script.Inner) []script.Inner {
	if !isFed(call) {
		return nil
	}
	return runs([]script.Word{script.Literal("sh")}, inner)
}

func ssh(call script.Call) []script.Inner {
	reader := syntax{values: "B b c D E e F I i J L l m O o P p Q R S W w", ordered: true}
	args := reader.read(call.Argv[1:])
	if len(args.operands) == 0 {
		return nil
	}
	// Options may follow the host too.
	rest := reader.read(args.operands[1:])
	// A name that came out empty must not mean this machine.
	inner := script.Inner{Elsewhere: cmp.Or(args.operand(0), "another machine")}
	switch {
	case args.has("G V N O") || rest.has("G V N O"):
		return nil
	case len(rest.operands) == 0:
		return runsInput(call, inner)
	}
	// A plain command is given as such, so that it keeps the input: `ssh host bash -s`.
	text := join(rest.operands, " ")
	if isFed(call) && text.Unknown == "" && !strings.ContainsAny(text.Text, ";&|<>()$`*?[{~#=\n") {
		return runs(split([]script.Word{text}, ""), inner)
	}
	return runsScript(rest.operands, inner)
}

func container(call script.Call) []script.Inner {
	reader := syntax{values: dockerValues, ordered: true}
	words := reader.read(call.Argv[1:]).operands
	if len(words) > 0 && oneOf(words[0].Text, "compose|container") {
		words = reader.read(words[1:]).operands
	}
	composed := strings.HasSuffix(call.Program(), "compose") || mentions(call.Argv[:len(call.Argv)-len(words)], "compose")
	if len(words) > 0 && words[0].Text == "run" && !composed {
		return inNewContainer(words[1:])
	}
	// A service that compose runs reaches the project's real volumes and databases.
	if len(words) == 0 || words[0].Text != "exec" && (!composed || words[0].Text != "run") {
		return nil
	}
	reader.values = "e u w v p l env env-file user workdir detach-keys index name entrypoint volume publish label"
	args := reader.read(words[1:])
	if len(args.operands) == 0 || args.idle() {
		return nil
	}
	inner := script.Inner{Elsewhere: "the container " + args.operand(0), Dir: args.value("w workdir")}
	inner.Env, _ = assignments(args.values("e env"))
	return runs(args.operands[1:], inner)
}

// inNewContainer finds a program that the rules know after an image, or takes the image for one.
func inNewContainer(words []script.Word) []script.Inner {
	args := syntax{values: "e u w v p l m h env env-file user workdir name entrypoint volume mount publish label network platform", ordered: true}.read(words)
	inner := script.Inner{Via: script.Indirect, Apart: true, MoreEnv: true}
	if len(args.operands) < 2 {
		return nil
	}
	if known(family(script.Call{Argv: args.operands[1:]})) {
		return runs(args.operands[1:], inner)
	}
	image, _, _ := strings.Cut(path.Base(args.operand(0)), ":")
	if program := packageProgram(script.Literal(image)); known(program.Text) {
		return runs(slices.Concat([]script.Word{program}, args.operands[1:]), inner)
	}
	return nil
}

func kubectlExec(call script.Call) []script.Inner {
	args := syntax{values: kubectl.values}.read(call.Argv[1:])
	rest, ok := args.command("exec")
	if !ok || len(rest) == 0 || args.idle() {
		return nil
	}
	return runs(rest[1:], script.Inner{Elsewhere: "the pod " + rest[0].Text})
}
