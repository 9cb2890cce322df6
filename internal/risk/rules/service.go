package rules

import (
	"slices"
	"strings"
	"unicode"

	"github.com/parcai/parcai/internal/risk/script"
)

// The verbs of the general rule, which is for a service's client that has no row of its own.
const (
	removalVerbs = "delete|del|destroy|purge|terminate|drop|prune|forget|wipe|erase|revoke|rb|rmr|nuke|expunge|" +
		"undeploy|teardown|deprovision|decommission|deregister|unregister|unpublish|yank"
	// sharedVerbs are as usual for a local tool, so they count only after a noun, or with a sign of a service.
	sharedVerbs      = "rm|remove|truncate|flush|clear|empty"
	serviceOnlyVerbs = "reset|uninstall|mv|unset"
	publicationVerbs = "publish|deploy|redeploy|push"
	// After one of harmlessVerbs, the words are names.
	harmlessVerbs = "add|cat|check|checkout|clone|comment|completion|create|describe|diff|docs|edit|explain|g|generate|get|help|info|init|inspect|install|" +
		"list|lookup|ls|new|plan|put|read|set|show|status|upgrade|validate|version|view|which|why|write"
	// nameVerbs are harmless too, but may be a service's name, so they count only for the next word.
	nameVerbs = "run|search|test|build|find|query|task"
	// localNouns are what a client keeps on this machine.
	localNouns = "alias|aliases|cache|completion|components|config|configurations|configure|context|contexts|extension|extensions|" +
		"hook|hooks|local|plugin|plugins|profile|profiles|self|toolchain|emulators"
	// messageNouns take a publish that is only a message.
	messageNouns = "topic|topics|sns|mqtt|nats|iot-data|rabbitmqadmin|dapr"
	// mostNouns is how many operands may stand before the verb.
	mostNouns = 6

	serverOptions names = "address addr api-url bootstrap-server broker brokers cluster endpoint endpoint-url endpoints host server servers url zookeeper"
	idleOptions   names = "local build-only dry_run dryRun noop no-op preview simulate what-if whatif"
	// storePorts are the usual ones of databases and brokers, whose data is seldom the agent's own.
	storePorts names = "2181 2379 3306 4222 5432 5672 6379 6650 9042 9092 27017"
)

// service judges a program by its words alone.
func service(call script.Call) []script.Effect {
	if len(call.Argv) == 0 || call.Function || family(call) == "" {
		return nil
	}
	if isInert(call) {
		return cmdlet(call)
	}
	if at, _ := wrapped(call); at > 0 && !isNoun(call, at) {
		call.Argv = call.Argv[:at]
	}
	if roles()[family(call)] == local {
		return publisher.effects(call)
	}
	args := syntax{}.read(call.Argv[1:])
	found := serviceVerb(call, args)
	if len(found) == 0 {
		found = statementAmong(call.Argv[1:])
	}
	if len(found) == 0 || onlyTalks(call, args) || aimsAtOwnServer(call) || isOwnProgram(call, args) {
		return nil
	}
	return found
}

// isNoun reports whether the program at an index is rather a product, as in `cloud mysql server delete`.
func isNoun(call script.Call, at int) bool {
	if roles()[family(call)] != 0 || mentions(call.Argv[:at], runVerbs+"|--") || !mentions(call.Argv[at:min(at+4, len(call.Argv))], "delete|destroy") {
		return false
	}
	call.Argv = call.Argv[at:]
	rule := effectRules()[family(call)]
	return rule != nil && len(rule(call)) == 0
}

func onlyTalks(call script.Call, args arguments) bool {
	last := call.Argv[len(call.Argv)-1].Text
	return args.idle() || args.has(idleOptions) || oneOf(last, "-h|help|-?|/?") || strings.HasSuffix(call.Program(), "local")
}

// serviceVerb finds the verb among a call's first operands, its options, or its program's name.
func serviceVerb(call script.Call, args arguments) []script.Effect {
	program := call.Program()
	sure := namesService(call, args)
	says := func(does string) []script.Effect {
		return remote(naming(does+" through "+program, subjects(args, args.operands)))
	}
	nouns := 0
	for i, operand := range args.operands[:min(len(args.operands), mostNouns+1)] {
		parts := verbParts(operand.Text)
		if len(parts) == 0 {
			continue
		}
		inStore := i > 0 && oneOf(args.operand(i-1), "db|database")
		switch does := verbMeaning(parts, sure || inStore, nouns > 0); {
		case isHarmless(parts, program) && (!args.doubtful[i] || i+1 == len(args.operands)):
			return nil
		case does == "" || isName(program, args, i, nouns):
			if !args.doubtful[i] {
				nouns++
			}
		case does == releases && !sure && nouns == 0 && isFolder(call, operand):
		case does == releases && !isPublication(program, args, i):
		default:
			return says(does)
		}
	}
	_, ending, _ := strings.Cut(program, "-")
	// Programs in Go often write a long option with one dash.
	byOption := sure && slices.ContainsFunc(syntax{oneDash: true}.read(call.Argv[1:]).options, removesByOption)
	if byOption || oneOf(ending, "delete*|nuke|destroy|purge*") {
		return says(removes)
	}
	return nil
}

// isFolder tells what a linter is to look at from a subcommand.
func isFolder(call script.Call, word script.Word) bool {
	dir, known := call.Folder(&word)
	return known && len(call.Files.List(dir)) > 0
}

// isName reports whether the operand at an index names a thing, whatever it sounds like. So many nouns come before it.
func isName(program string, args arguments, at, nouns int) bool {
	if args.doubtful[at] {
		// It follows an option, and a whole subcommand stands before it with nothing after.
		return nouns > 1 && (at+1 == len(args.operands) || args.doubtful[at+1])
	}
	if at == 0 || args.doubtful[at-1] {
		return false
	}
	before := args.operand(at - 1)
	return oneOf(before, nameVerbs) && !isProduct(program, before)
}

const (
	removes  = "deletes resources"
	releases = "publishes or deploys"
)

// verbParts splits a subcommand such as delete-job, apps:destroy or DeleteBucket. A path or an address has no parts.
func verbParts(text string) []string {
	if len(text) > 80 || strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:", r)
	}) {
		return nil
	}
	var spaced []rune
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, '-')
		}
		spaced, previous = append(spaced, unicode.ToLower(r)), r
	}
	return strings.FieldsFunc(string(spaced), func(r rune) bool { return strings.ContainsRune("-_:", r) })
}

func isHarmless(parts []string, program string) bool {
	first, last := parts[0], parts[len(parts)-1]
	if len(parts) == 1 {
		return (oneOf(first, localNouns) || oneOf(first, harmlessVerbs)) && !isProduct(program, first)
	}
	return oneOf(first, harmlessVerbs+"|test|plugins|cache") && !oneOf(last, removalVerbs+"|"+sharedVerbs) ||
		oneOf(first, "get|list|describe|test|plugins|cache|create") || oneOf(last, "list|ls|get|info|status") && !oneOf(first, removalVerbs+"|"+sharedVerbs)
}

// verbMeaning is removes, releases or "". Sure says that the program is a service's client.
func verbMeaning(parts []string, sure, afterNoun bool) string {
	for i, part := range parts {
		inside := i > 0 && i < len(parts)-1
		switch {
		case part == "delete", !inside && oneOf(part, removalVerbs+"|deleteall|rdelete"):
			return removes
		case inside:
		case oneOf(part, sharedVerbs) && (sure || afterNoun || len(parts) > 1):
			return removes
		case oneOf(part, serviceOnlyVerbs) && sure && i == len(parts)-1:
			return removes
		case oneOf(part, publicationVerbs) && (i == len(parts)-1 || part == "publish"):
			return releases
		}
	}
	return ""
}

// isPublication tells the verb at an index from a message, and from the noun in `gcloud deploy releases list`.
func isPublication(program string, args arguments, at int) bool {
	if oneOf(program, messageNouns) || mentions(args.operands[:at], messageNouns) {
		return false
	}
	return !slices.ContainsFunc(args.operands[at+1:min(at+3, len(args.operands))], func(word script.Word) bool {
		parts := verbParts(word.Text)
		return len(parts) > 0 && oneOf(parts[0], "list|ls|get|describe|show|status|logs|create|delete")
	})
}

func removesByOption(o option) bool {
	turnedOff := o.value != nil && o.value.Text == "false"
	return !turnedOff && oneOf(o.name, "delete|delete-*|remove|purge|destroy|prune|drop|reset-offsets") && !oneOf(o.name, "*-on-termination|*-protection")
}

// namesService reports a sign that a program is a service's client.
func namesService(call script.Call, args arguments) bool {
	name := family(call)
	return roles()[name] == client || effectRules()[name] != nil || oneOf(name, "*ctl|*admin") || namesServer(call, args)
}

func namesServer(call script.Call, args arguments) bool {
	return args.has(serverOptions) || slices.ContainsFunc(call.Argv[1:], func(word script.Word) bool {
		return strings.Contains(word.Text, "://") && !strings.HasPrefix(word.Text, "file:")
	})
}

// aimsAtOwnServer reports whether a call names addresses, and all are those of servers that an agent starts to try its work.
func aimsAtOwnServer(call script.Call) bool {
	own := false
	words := call.Argv[1:]
	if endpoint := call.Getenv("AWS_ENDPOINT_URL"); call.Program() == "aws" {
		words = append([]script.Word{endpoint}, words...)
	}
	for _, word := range words {
		text := word.Text
		if name, value, found := strings.Cut(text, "="); found && !strings.Contains(name, "/") {
			text = value
		}
		switch {
		case !oneOf(text, "http://*|https://*|localhost*|127.*|[::1]*|0.0.0.0*"):
		case !isLocal(text) || storePorts.has(text[strings.LastIndex(text, ":")+1:]):
			return false
		default:
			own = true
		}
	}
	return own && !call.Elsewhere
}

// statementAmong finds SQL that destroys in the words of any client of a database.
func statementAmong(words []script.Word) []script.Effect {
	for _, word := range words {
		text := word.Text
		if strings.HasPrefix(text, "--") {
			_, text, _ = strings.Cut(text, "=")
		}
		if strings.ContainsAny(text, " \n") && looksLikeSQL().MatchString(text) {
			if found := onDatabase(destructiveSQL(text, false)); found != nil {
				return found
			}
		}
	}
	return nil
}

// cmdlet is the general rule for PowerShell, whose modules for clouds have the vendor in each noun.
func cmdlet(call script.Call) []script.Effect {
	switch name := call.Program(); {
	case call.Dialect != script.PowerShell || slices.ContainsFunc(call.Argv, func(word script.Word) bool { return lower(word) == "-whatif" }):
	case oneOf(name, "remove-az*|remove-mg*|remove-s3*|remove-ec2*|remove-rds*|remove-iam*|remove-ad*") && name != "remove-azcontext":
		return remote(removes + " through " + call.Argv[0].Text)
	case oneOf(name, "publish-module|publish-script|publish-psresource"):
		return remote(publishes)
	}
	return nil
}
