package rules

import "github.com/parcai/parcai/internal/risk/script"

// tool is a program whose subcommands change something beyond any clone.
type tool struct {
	values  names
	oneDash bool
	idle    names // with one of these it changes nothing, as with --help and --dry-run
	// tasks says that each operand is a subcommand of its own, as with rake.
	tasks bool
	// actions are tried in order.
	actions []action
}

type action struct {
	path   string // as arguments.command reads it
	needs  names  // one of these options has to be given
	unless names
	does   string // "" makes an exception to the actions after it
}

func (t tool) effects(call script.Call) []script.Effect {
	args := syntax{values: t.values, oneDash: t.oneDash}.read(call.Argv[1:])
	asksHelp := args.has("h") && !t.values.has("h") || args.operand(0) == "help"
	if asksHelp || args.idle() || args.has(t.idle) {
		return nil
	}
	for _, action := range t.actions {
		rest, ok := args.command(action.path)
		if t.tasks {
			rest, ok = nil, mentions(args.operands, action.path)
		}
		if !ok || action.needs != "" && !args.has(action.needs) || args.has(action.unless) {
			continue
		}
		if action.does == "" {
			return nil
		}
		return remote(naming(action.does, subjects(args, rest)))
	}
	return nil
}

// subjects are the last operands, without those that may be an option's value, and so a password.
func subjects(args arguments, rest []script.Word) (named []script.Word) {
	first := len(args.operands) - len(rest)
	for i, word := range rest {
		if !args.doubtful[first+i] {
			named = append(named, script.Literal(withoutCredentials(word.Text)))
		}
	}
	return named
}
