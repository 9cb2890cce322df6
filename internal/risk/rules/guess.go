package rules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	// runVerbs come before a command, as in `doppler run` and `direnv exec`.
	runVerbs = "run|exec|execute|x|shell|ssh|with|wrap|local:run"
	// everydayNames are programs that are as often another program's subcommand.
	everydayNames = "rm|rmdir|unlink|mv|cp|find|truncate|shred|tar|env|exec|command|time|timeout|watch|script|parallel|bundle|" +
		"migrate|console|http|https|make|just|mix|pod|node|java|ssh|su|dd|chmod|chown|fd|op|mc|cf"
	// mostOwnWords is how far into its arguments a wrapper's command is looked for.
	mostOwnWords = 32
)

// Guess returns what a program with no rule of its own seems to run.
func Guess(call script.Call) []script.Inner {
	at, inner := wrapped(call)
	switch {
	case at < 0:
		return nil
	case inner.Script == nil:
		inner.Argv = call.Argv[at:]
	}
	// Giving the command more variables is what most wrappers are for.
	inner.Via, inner.MoreEnv = script.Indirect, true
	if mentions(call.Argv[:at], "ssh") {
		inner.Elsewhere = "another machine"
	}
	return []script.Inner{inner}
}

// wrapped returns the index of the word with which a command starts, or -1. If that word is a whole script, inner has it.
func wrapped(call script.Call) (at int, inner script.Inner) {
	if isInert(call) {
		return -1, inner
	}
	// A client's own words are verbs and names, until one says to run something.
	own, invited := roles()[family(call)], -1
	if effectRules()[family(call)] != nil {
		own = client
	}
	words := call.Argv[:min(len(call.Argv), mostOwnWords)]
	// As in `nix-shell -p git --run SCRIPT`, the programs before it are only named.
	named := mentions(words, "--run")
	for i := 1; i < len(words); i++ {
		before, word := words[i-1].Text, words[i]
		switch {
		case word.Text == "--" && i+1 < len(words) && isProgramName(words[i+1].Text):
			return i + 1, inner
		case oneOf(before, "-c|-C|-x|-E|--command|--cmd|--run|--exec") && holdsCommand(word.Text):
			return i, script.Inner{Script: &call.Argv[i], Dialect: script.Bash}
		case invited < 0 && oneOf(word.Text, runVerbs) && !isProduct(call.Program(), word.Text):
			invited = i
		case named && invited < 0:
		case startsCommand(words[i:], invited >= 0 || oneOf(before, "-c|--command|--exec"), own):
			return i, inner
		case invited < 0 && oneOf(word.Text, harmlessVerbs) && !strings.HasPrefix(before, "-"):
			return -1, inner
		}
	}
	if invited < 0 {
		return -1, inner
	}
	return firstOperand(words, invited+1), inner
}

func isInert(call script.Call) bool {
	name := family(call)
	cmdlet := call.Dialect == script.PowerShell && strings.Contains(name, "-")
	return roles()[name] == inert || cmdlet && !known(name)
}

func isProgramName(text string) bool {
	return text != "" && text[0] != '-' && !strings.ContainsAny(text, " \t\n")
}

// startsCommand reports whether words begin with a program. Unless a verb or an option
// invites one, its name has to leave no doubt.
func startsCommand(words []script.Word, invited bool, wrapper role) bool {
	name := family(script.Call{Argv: words[:1]})
	switch {
	case !isProgramName(words[0].Text) || strings.Contains(words[0].Text, "="):
		return false
	case invited:
		return known(name) || roles()[name] == inert && len(name) > 1 && name != "test" || strings.HasSuffix(name, ".sh")
	case wrapper == client:
		return false
	case oneOf(name, everydayNames):
		return wrapper != local && len(words) > 1 && oneOf(words[1].Text, "-r*|-f*|-R*")
	}
	return known(name) && (wrapper != local || len(words) > 1) || oneOf(name, "echo|printf|grep|man|go")
}

// firstOperand is the index of the first word from start on that can be a program with arguments, or -1.
func firstOperand(words []script.Word, start int) int {
	for i := start; i+1 < len(words); i++ {
		if text := words[i].Text; isProgramName(text) && text != "." && !strings.ContainsAny(text, "=@") && !strings.HasPrefix(words[i-1].Text, "-") {
			return i
		}
	}
	return -1
}

// holdsCommand reports whether text has several words, of which one starts a command that the rules know.
func holdsCommand(text string) bool {
	commands := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(";&|\n", r) })
	return slices.ContainsFunc(commands, func(command string) bool {
		first, _, hasMore := strings.Cut(strings.TrimSpace(command), " ")
		return hasMore && known(first)
	})
}

// eachScript is for a program whose operands are scripts, among words of its own.
func eachScript(call script.Call) (found []script.Inner) {
	for _, word := range call.Argv[1:] {
		if manager, name, short := strings.Cut(word.Text, ":"); short && oneOf(manager, "npm|pnpm|yarn|bun") {
			found = append(found, runsScripts(call, []script.Word{script.Literal(name)})...)
		} else if holdsCommand(word.Text) {
			found = append(found, script.Inner{Script: &word, Dialect: script.Bash, Via: script.Indirect})
		}
	}
	return found
}
