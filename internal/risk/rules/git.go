package rules

import (
	"path"
	"strings"
	"unicode"

	"github.com/parcai/parcai/internal/risk/script"
)

// gitCall is a git command with its global options read.
type gitCall struct {
	command string
	words   []script.Word
	dir     *script.Word
	// alias is what -c defines the command to be.
	alias *script.Word
}

func readGit(call script.Call) (g gitCall) {
	args := syntax{values: "C c git-dir work-tree namespace config-env attr-source super-prefix", ordered: true}.read(call.Argv[1:])
	if len(args.operands) == 0 || args.has("h v help version") {
		return g
	}
	g.command, g.words = args.operand(0), args.operands[1:]
	var steps []script.Word
	for _, dir := range append(args.values("C"), args.values("work-tree")...) {
		if path.IsAbs(dir.Text) {
			steps = nil
		}
		if dir.Text != "" {
			steps = append(steps, dir)
		}
	}
	if len(steps) > 0 {
		g.dir = new(join(steps, "/"))
	}
	for _, setting := range args.values("c") {
		if key := "alias." + g.command + "="; len(setting.Text) >= len(key) && strings.EqualFold(setting.Text[:len(key)], key) {
			g.alias = new(after(setting, len(key)))
		}
	}
	return g
}

var gitRules = map[string]struct {
	values  names
	effects func(arguments) []script.Effect
}{
	"reset":          {"", gitReset},
	"clean":          {"e exclude", gitClean},
	"checkout":       {"b B orphan", gitCheckout},
	"restore":        {"s source", gitRestore},
	"switch":         {"c C orphan", gitSwitch},
	"rm":             {"", gitRm},
	"stash":          {"m message", gitStash},
	"branch":         {"", gitBranch},
	"worktree":       {"", gitWorktree},
	"submodule":      {"", gitSubmodule},
	"reflog":         {"", gitReflog},
	"gc":             {"", gitGC},
	"prune":          {"expire", gitPrune},
	"update-ref":     {"m", gitUpdateRef},
	"filter-branch":  {"", gitFilter},
	"filter-repo":    {"", gitFilter},
	"read-tree":      {"", gitReadTree},
	"checkout-index": {"", gitCheckoutIndex},
	"push":           {"o push-option repo receive-pack exec", gitPush},
	"send-pack":      {"receive-pack exec", gitPush},
	"svn":            {"", gitBridge},
	"p4":             {"", gitBridge},
	"flow":           {"", gitBridge},
}

func gitEffects(call script.Call) []script.Effect {
	g := readGit(call)
	rule, ok := gitRules[g.command]
	if !ok {
		return nil
	}
	args := syntax{values: rule.values, prefixes: true}.read(g.words)
	if args.has("h help") || args.has("n dry-run") && !args.has("no-dry-run") {
		return nil
	}
	effects := rule.effects(args)
	for i := range effects {
		effects[i].Dir = g.dir
	}
	return effects
}

// onPathspecs is an effect on git's patterns, whose wildcards and magic git reads itself.
func onPathspecs(specs []script.Word, effect script.Effect) []script.Effect {
	var targets []script.Word
	for _, spec := range specs {
		wildcard := strings.IndexAny(spec.Text, "*?[")
		switch {
		case strings.HasPrefix(spec.Text, ":"):
			effect.WholeTree = effect.WholeTree || oneOf(spec.Text, ":/*|:(top*")
			effect.Partial = effect.Partial || spec.Text != ":/"
			spec = script.Literal(".")
		case wildcard >= 0 && spec.Glob == "" && spec.Unknown == "":
			effect.Partial = effect.Partial || spec.Text[wildcard:] != "*"
			spec.Text = path.Dir(spec.Text[:wildcard+1])
		}
		targets = append(targets, spec)
	}
	return on(targets, effect)
}

func discardsEdits(specs []script.Word) []script.Effect {
	return onPathspecs(specs, script.Effect{Harm: script.DiscardEdits, Does: "discards the uncommitted edits in", Recursive: true})
}

func discardsAllEdits(when bool) []script.Effect {
	if !when {
		return nil
	}
	return discardsEdits([]script.Word{script.Literal(":/")})
}

func discardsHistory(when bool, does string) []script.Effect {
	if !when {
		return nil
	}
	return on(here(), script.Effect{Harm: script.DiscardHistory, Does: does})
}

func gitReset(args arguments) []script.Effect { return discardsAllEdits(args.has("hard")) }

func gitSwitch(args arguments) []script.Effect {
	return discardsAllEdits(args.has("f force discard-changes"))
}

func gitReadTree(args arguments) []script.Effect {
	return discardsAllEdits(args.has("reset") && args.has("u"))
}

func gitCheckoutIndex(args arguments) []script.Effect {
	if !args.has("f force") || args.has("prefix") {
		return nil
	}
	return discardsEdits(orHere(args.operands))
}

// gitClean does not wait for -f, which clean.requireForce can make needless.
func gitClean(args arguments) []script.Effect {
	effect := script.Effect{
		Harm: script.DiscardUntracked, Does: "deletes the untracked files in",
		Recursive: true, Ignored: args.has("x X"), Partial: args.has("X e exclude i interactive"),
	}
	if args.has("X") {
		effect.Does = "deletes the ignored files in"
	} else if effect.Ignored {
		effect.Does = "deletes the untracked and ignored files in"
	}
	return onPathspecs(orHere(args.operands), effect)
}

func gitCheckout(args arguments) []script.Effect {
	paths := args.operands
	switch {
	case args.dashes >= 0:
		paths = paths[args.dashes:]
	case args.has("b B orphan t track") || len(paths) == 0:
		paths = nil
	case !looksLikePath(paths[0]) && !args.has("ours theirs"):
		paths = paths[1:]
	}
	if len(paths) > 0 {
		return discardsEdits(paths)
	}
	return discardsAllEdits(args.has("f force pathspec-from-file"))
}

// looksLikePath tells main.go and src/ from main, v1.2 and origin/1.x.
func looksLikePath(word script.Word) bool {
	if word.Glob != "" || oneOf(word.Text, ".*|/*|*/|:*") || strings.Contains(word.Text, "*") {
		return true
	}
	extension := path.Ext(word.Text)
	return len(extension) > 1 && extension != ".x" && unicode.IsLetter(rune(extension[1]))
}

func gitRestore(args arguments) []script.Effect {
	if args.has("S staged") && !args.has("W worktree") {
		return nil
	}
	if args.has("pathspec-from-file") {
		return discardsAllEdits(true)
	}
	return discardsEdits(args.operands)
}

func gitRm(args arguments) []script.Effect {
	if args.has("cached") {
		return nil
	}
	// It leaves untracked files, so it never takes all of a folder for certain.
	effect := deletion(true)
	effect.Partial = args.has("r")
	return onPathspecs(args.operands, effect)
}

func gitStash(args arguments) []script.Effect {
	return append(discardsHistory(args.operand(0) == "drop", "drops a stash of"),
		discardsHistory(args.operand(0) == "clear", "drops every stash of")...)
}

func gitBranch(args arguments) []script.Effect {
	forced := args.has("D") || args.has("d delete") && args.has("f force")
	return discardsHistory(forced, naming("deletes branches, merged or not,", args.operands)+" of")
}

func gitWorktree(args arguments) []script.Effect {
	if args.operand(0) != "remove" || !args.has("f force") {
		return nil
	}
	return on(args.operands[1:], deletion(true))
}

func gitSubmodule(args arguments) []script.Effect {
	if args.operand(0) != "deinit" || !args.has("f force") {
		return nil
	}
	effect := script.Effect{Harm: script.Delete, Does: "empties the submodules in", Recursive: true}
	effect.Partial = len(args.operands) == 1 || mentions(args.operands, ".")
	return on(orHere(args.operands[1:]), effect)
}

func gitReflog(args arguments) []script.Effect {
	return discardsHistory(oneOf(args.operand(0), "expire|delete|drop"), "drops the reflog of")
}

func gitGC(args arguments) []script.Effect {
	return discardsHistory(oneOf(args.text("prune"), "now|all"), "deletes the unreachable commits of")
}

func gitPrune(arguments) []script.Effect {
	return discardsHistory(true, "deletes the unreachable commits of")
}

func gitUpdateRef(args arguments) []script.Effect {
	return discardsHistory(args.has("d"), "deletes "+args.operand(0)+" of")
}

func gitFilter(args arguments) []script.Effect {
	return discardsHistory(!args.has("analyze version"), "rewrites the history of")
}

func filterRepo(call script.Call) []script.Effect {
	if args := (syntax{}).read(call.Argv[1:]); !args.idle() && !args.has("h") {
		return gitFilter(args)
	}
	return nil
}
