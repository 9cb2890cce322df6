package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/recipes"
	"github.com/parcai/parcai/internal/risk/script"
)

const (
	nodeValues names = "p c C F w package call dir prefix cwd filter workspace registry loglevel reporter script-shell"
	// nodeVerbs are those of pnpm, yarn and bun themselves, which start neither a script nor a program.
	nodeVerbs = "add|audit|bin|cache|config|create|dedupe|deploy|env|fetch|global|help|import|info|init|link|list|ls|login|npm|outdated|" +
		"owner|patch|plugin|pm|prune|rebuild|remove|rm|set|store|tag|uninstall|unlink|unpublish|up|update|upgrade|why"
)

func npx(call script.Call) []script.Inner { return runsPackage(call.Argv[1:], nil) }

func runsPackage(words []script.Word, dir *script.Word) []script.Inner {
	args := syntax{values: nodeValues, ordered: true}.read(words)
	if args.has("c call") {
		return runsScript(append(args.values("c call"), args.operands...), script.Inner{Dir: dir})
	}
	if args.idle() || len(args.operands) == 0 {
		return nil
	}
	return runs(slices.Concat([]script.Word{packageProgram(args.operands[0])}, withoutDashes(args.operands[1:])), script.Inner{Dir: dir})
}

func withoutDashes(words []script.Word) []script.Word {
	if len(words) > 0 && words[0].Text == "--" {
		return words[1:]
	}
	return words
}

// nodeCall is a call of npm, pnpm, yarn or bun.
type nodeCall struct {
	script.Call
	// args has its own options, and as operands the verb and what follows.
	args arguments
	// filters pick workspaces, of which all says to take every one.
	filters []string
	all     bool
}

func readNode(call script.Call) nodeCall {
	reader := syntax{values: nodeValues, ordered: true}
	if call.Program() != "npm" {
		reader.values = "C F dir cwd filter registry loglevel reporter j jobs from include exclude"
	}
	n := nodeCall{Call: call, args: reader.read(call.Argv[1:])}
	// advance drops operands, and reads the options that follow them.
	advance := func(count int) {
		more := reader.read(n.args.operands[count:])
		n.args.options, n.args.operands = append(n.args.options, more.options...), more.operands
	}
	switch verb := n.args.operand(0); {
	case verb == "workspace" && len(n.args.operands) > 1:
		n.filters = []string{n.args.operand(1)}
		advance(2)
	case verb == "workspaces" && n.args.operand(1) == "foreach":
		n.all = true
		advance(2)
	case verb == "workspaces":
		n.all = true
		advance(1)
	}
	switch verb := n.args.operands; {
	case call.Program() == "npm" && !oneOf(n.args.operand(0), "exec|x"):
		// It takes every option before "--" for its own.
		n.args = syntax{values: nodeValues}.read(call.Argv[1:])
	case n.args.operand(0) == "run":
		advance(1)
		n.args.operands = slices.Concat(verb[:1], n.args.operands)
	}
	for _, filter := range n.args.values("w F workspace filter") {
		n.filters = append(n.filters, filter.Text)
	}
	n.all = n.all || n.args.has("r recursive workspaces") || mentions(call.Argv, "-ws")
	return n
}

// packages are those whose scripts the call runs.
func (n nodeCall) packages() []recipes.Package {
	dir, readable := n.Folder(n.args.value("C dir cwd prefix"))
	switch {
	case !readable:
		return nil
	case mentions(n.Argv, "-ws"):
		return recipes.Workspaces(n.Files, dir, nil)
	case n.all || len(n.filters) > 0:
		return recipes.Workspaces(n.Files, dir, n.filters)
	}
	return []recipes.Package{recipes.FindPackage(n.Files, dir, "package.json")}
}

// lifecycle lists the scripts that one of a package manager's own verbs runs, and reports whether it is one.
func lifecycle(verb string, operands int) (scripts []string, own bool) {
	switch {
	case oneOf(verb, "|install|i|ci") && operands <= 1:
		return []string{"preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare"}, true
	case verb == "publish":
		return []string{"prepublishOnly", "prepack", "prepare", "postpack", "publish", "postpublish"}, true
	case verb == "pack":
		return []string{"prepack", "prepare", "postpack"}, true
	case verb == "version" && operands > 1:
		return []string{"preversion", "version", "postversion"}, true
	}
	return nil, oneOf(verb, "install|i|version")
}

func nodeRun(call script.Call) (found []script.Inner) {
	n := readNode(call)
	verb, words, isNPM := n.args.operand(0), n.args.operands, call.Program() == "npm"
	scripts, own := lifecycle(verb, len(words))
	switch {
	case n.args.has("help h") || verb == "" && (call.Program() != "yarn" || n.args.has("v version")):
		return nil
	case oneOf(verb, "exec|x|dlx"):
		return runsPackage(words[1:], n.args.value("C dir cwd"))
	case own && !n.args.has("ignore-scripts"):
		for _, p := range n.packages() {
			for _, name := range scripts {
				found = append(found, p.Run(name, nil)...)
			}
		}
		return found
	case oneOf(verb, "run|run-script") && len(words) > 1:
		return n.run(words[1], words[2:])
	case oneOf(verb, "t|tst"):
		return n.run(script.Literal("test"), words[1:])
	case own, verb == "run", isNPM && !oneOf(verb, "test|start|stop|restart"), call.Program() == "bun" && oneOf(verb, "test|build"):
		return nil
	case oneOf(verb, nodeVerbs) && (verb != "deploy" || call.Program() == "pnpm"):
		return nil
	}
	return n.run(words[0], words[1:])
}

// run is a script. Where there is none of that name, all but npm start the program.
func (n nodeCall) run(name script.Word, args []script.Word) (found []script.Inner) {
	args = withoutDashes(args)
	for _, p := range n.packages() {
		if n.args.has("ignore-scripts") {
			found = append(found, p.Run(name.Text, args)...)
		} else {
			found = append(found, p.RunWithHooks(name.Text, args)...)
		}
	}
	if len(found) > 0 || n.Program() == "npm" {
		return found
	}
	return runs(slices.Concat([]script.Word{name}, args), script.Inner{Dir: n.args.value("C dir cwd"), Via: script.Indirect})
}

// runsScripts runs the scripts of the nearest package that names such as "build:*" or "lint -- --fix" pick.
func runsScripts(call script.Call, patterns []script.Word) (found []script.Inner) {
	dir, readable := call.Folder(nil)
	if !readable {
		return nil
	}
	p := recipes.FindPackage(call.Files, dir, "package.json")
	for _, pattern := range patterns {
		words := split([]script.Word{script.Literal(pattern.Text)}, "")
		if len(words) == 0 || !call.Files.Spend(len(p.Scripts)) {
			continue
		}
		for _, name := range p.Matching(words[0].Text) {
			found = append(found, p.RunWithHooks(name, withoutDashes(words[1:]))...)
		}
	}
	return found
}

func runAll(call script.Call) []script.Inner {
	return runsScripts(call, syntax{values: "max-parallel npm-path"}.read(call.Argv[1:]).operands)
}

// monorepo is for turbo and lerna, which run a script in each workspace.
func monorepo(call script.Call) (found []script.Inner) {
	args := syntax{values: "F filter scope concurrency"}.read(call.Argv[1:])
	n := nodeCall{Call: call, all: true}
	for _, filter := range args.values("F filter scope") {
		n.filters = append(n.filters, filter.Text)
	}
	names, isRun := args.command("run")
	if !isRun && call.Program() == "turbo" {
		names = args.operands
	}
	if args.idle() || args.has("dry") || len(names) == 0 {
		return nil
	}
	for _, p := range n.packages() {
		for _, name := range names {
			found = append(found, p.RunWithHooks(name.Text, nil)...)
		}
	}
	return found
}

// node runs a package's script with --run, or a program of node_modules.
func node(call script.Call) []script.Inner {
	args := syntax{values: "e p r run eval print require import loader env-file", ordered: true}.read(call.Argv[1:])
	if name := args.value("run"); name != nil {
		return runsScripts(call, []script.Word{*name})
	}
	if !strings.HasSuffix(path.Dir(args.operand(0)), "node_modules/.bin") {
		return nil
	}
	return runs(slices.Concat([]script.Word{script.Literal(path.Base(args.operand(0)))}, args.operands[1:]), script.Inner{Via: script.Indirect})
}
