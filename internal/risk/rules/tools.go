package rules

import (
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// tool is a program whose subcommands change something beyond any clone.
type tool struct {
	values  names
	oneDash bool
	idle    names // with one of these it changes nothing, as with --help and --dry-run
	// tasks says that each operand is a subcommand of its own, as with rake.
	tasks bool
	// general says that what no action matches is left to the general rule.
	general bool
	// actions are tried in order.
	actions []action
}

type action struct {
	path   string // as arguments.command reads it
	needs  names  // one of these options has to be given
	value  string // if set, what that option has to be
	unless names
	does   string // "" makes an exception to the actions after it
}

func (t tool) effects(call script.Call) []script.Effect {
	effects, decided := t.match(call)
	if !decided && t.general {
		return service(call)
	}
	return effects
}

func (t tool) match(call script.Call) (effects []script.Effect, decided bool) {
	args := syntax{values: t.values, oneDash: t.oneDash}.read(call.Argv[1:])
	asksHelp := args.has("h") && !t.values.has("h") || args.operand(0) == "help"
	if asksHelp || args.idle() || args.has(t.idle) || t.general && aimsAtOwnServer(call) {
		return nil, true
	}
	for _, action := range t.actions {
		rest, ok := args.command(action.path)
		if t.tasks {
			rest, ok = nil, mentions(args.operands, action.path)
		}
		if !ok || action.needs != "" && !args.has(action.needs) || args.has(action.unless) {
			continue
		}
		if action.value != "" && !oneOf(args.text(action.needs), action.value) {
			continue
		}
		if action.does == "" {
			return nil, true
		}
		return remote(naming(action.does, subjects(args, rest))), true
	}
	return nil, false
}

// subjects are the last operands, without those that may be an option's value, and so a password.
func subjects(args arguments, rest []script.Word) (named []script.Word) {
	first := len(args.operands) - len(rest)
	for i, word := range rest {
		// So may what follows the = of a word such as token=VALUE.
		if name, _, assigns := strings.Cut(word.Text, "="); assigns && name != "name" && !strings.Contains(name, "/") {
			word.Text = name + "=..."
		}
		if !args.doubtful[first+i] {
			named = append(named, script.Literal(script.Brief(withoutCredentials(word.Text))))
		}
	}
	return named
}
