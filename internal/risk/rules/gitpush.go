package rules

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

func gitPush(args arguments) []script.Effect {
	where, refspecs := args.text("repo"), args.operands
	if len(refspecs) > 0 {
		where, refspecs = refspecs[0].Text, refspecs[1:]
	}
	where = withoutCredentials(cmp.Or(where, "its remote"))
	if args.has("mirror") {
		return remote("replaces or deletes every branch and tag on " + where)
	}
	forced := args.has("f force force-with-lease")
	says := func(ref string, replaces, deletes bool) string {
		switch {
		case deletes:
			return "deletes " + ref + " on " + where
		case replaces:
			return "replaces " + ref + " on " + where
		}
		return "pushes " + ref + " to " + where
	}
	var all []string
	for i, refspec := range refspecs {
		if refspec.Text == "tag" && i+1 < len(refspecs) {
			continue
		}
		spec, plus := strings.CutPrefix(refspec.Text, "+")
		ref := refName(spec[strings.LastIndex(spec, ":")+1:])
		if i > 0 && refspecs[i-1].Text == "tag" {
			ref = "the tag " + spec
		}
		all = append(all, says(ref, forced || plus, args.has("d delete") || len(spec) > 1 && spec[0] == ':'))
	}
	switch {
	case args.has("all branches"):
		all = append(all, says("every branch", forced, false))
	case args.has("tags"):
		all = append(all, says("every tag", forced, false))
	case len(all) == 0:
		all = append(all, says("the current branch", forced, false))
	}
	if args.has("prune") {
		all = append(all, "deletes the branches there that are not here")
	}
	return remote(strings.Join(all, ", and "))
}

// gitBridge is for the commands that send commits elsewhere than push does.
func gitBridge(args arguments) []script.Effect {
	if !mentions(args.operands[:min(2, len(args.operands))], "dcommit|submit|publish") {
		return nil
	}
	return remote("publishes commits")
}

func refName(ref string) string {
	if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		return "the tag " + tag
	}
	ref = strings.TrimPrefix(ref, "refs/heads/")
	switch {
	case ref == "HEAD":
		return "the current branch"
	case ref == "":
		return "every matching branch"
	case strings.HasPrefix(ref, "refs/") || len(ref) > 1 && ref[0] == 'v' && ref[1] >= '0' && ref[1] <= '9':
		return ref
	}
	return "the branch " + ref
}

// withoutCredentials drops a URL's user, password and query.
func withoutCredentials(address string) string {
	address, query, _ := strings.Cut(address, "?")
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	// Unless an @ is in a parameter's value, the ? before it may stand in a password.
	if before, _, hasAt := strings.Cut(query, "@"); hasAt {
		if _, err := url.Parse(address); err != nil || !strings.Contains(before, "=") {
			return scheme + "://..."
		}
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

func gitInner(call script.Call) (found []script.Inner) {
	g := readGit(call)
	inner := script.Inner{Dir: g.dir}
	switch {
	case g.command == "subtree":
		// It ends in this push, which a yes then covers.
		args := syntax{values: "P m b prefix message branch annotate onto"}.read(g.words)
		if rest, ok := args.command("push"); ok && !args.has("h help") {
			inner.Via = script.Indirect
			return runs(slices.Concat(call.Argv[:1], []script.Word{script.Literal("push")}, rest), inner)
		}
	case g.command == "rebase":
		for _, text := range (syntax{values: "x s X exec onto strategy"}).read(g.words).values("x exec") {
			found = append(found, runsScript([]script.Word{text}, inner)...)
		}
	case g.command == "bisect" && len(g.words) > 0 && g.words[0].Text == "run":
		return runs(g.words[1:], inner)
	case g.command == "submodule":
		reader := syntax{ordered: true}
		if args := reader.read(g.words); args.operand(0) == "foreach" {
			// It runs in each submodule, so somewhere below this folder.
			inner.Partial = true
			words := reader.read(args.operands[1:]).operands
			if len(words) > 1 {
				return runs(words, inner)
			}
			return runsScript(words, inner)
		}
	default:
		return gitAlias(call, g)
	}
	return found
}
