// Package rules knows what Unix and cross-platform programs destroy, and what they run.
package rules

import "github.com/parcai/parcai/internal/risk/script"

// Effects returns what the call itself would destroy.
func Effects(call script.Call) []script.Effect {
	rule, ok := fileRules[call.Program()]
	if !ok {
		return nil
	}
	args := rule.syntax.read(call.Argv[1:])
	if args.has("", "help", "version") || len(args.operands) == 0 {
		return nil
	}
	effect := rule.effect
	effect.Targets = args.operands
	effect.Recursive = effect.Recursive || args.has("rR", "recursive")
	return []script.Effect{effect}
}

// Inner returns the commands and scripts that the call runs.
func Inner(call script.Call) []script.Inner {
	switch call.Program() {
	case "sh", "bash", "dash", "ksh":
		return shell(call, script.Bash)
	case "zsh":
		return shell(call, script.Zsh)
	}
	return nil
}

var fileRules = map[string]struct {
	syntax syntax
	effect script.Effect
}{
	"rm":     {effect: script.Effect{Harm: script.Delete, Does: "deletes"}},
	"unlink": {effect: script.Effect{Harm: script.Delete, Does: "deletes"}},
	"rimraf": {effect: script.Effect{Harm: script.Delete, Does: "deletes", Recursive: true}},
	"shred":  {syntax{values: "ns", long: "iterations size random-source"}, script.Effect{Harm: script.Overwrite, Does: "overwrites", FollowsLinks: true}},
}

func shell(call script.Call, dialect script.Dialect) []script.Inner {
	args := syntax{values: "oO", long: "rcfile init-file", ordered: true}.read(call.Argv[1:])
	switch {
	case args.has("n", "help", "version"):
	case args.has("c") && len(args.operands) > 0:
		return []script.Inner{{Script: &args.operands[0], Args: args.operands[1:], Dialect: dialect}}
	case !args.has("s") && len(args.operands) > 0:
		return []script.Inner{{File: &args.operands[0], Args: args.operands, Dialect: dialect}}
	case call.Input != nil:
		return []script.Inner{{Script: call.Input, Args: append(call.Argv[:1:1], args.operands...), Dialect: dialect}}
	}
	return nil
}
