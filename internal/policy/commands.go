package policy

import (
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
)

// Restriction is an ask or deny rule that a script meets.
type Restriction struct {
	// Deny is false for an ask.
	Deny bool
	// Match is the rule's pattern as written, which is not yet safe to print.
	Match, File string
	Admin       bool
	// Doubtful says that the script could not be read well enough to rule the match out.
	Doubtful bool
}

type restriction struct {
	Restriction
	pattern pattern
}

// HasCommands reports whether any file has rules for commands.
func (l *Layers) HasCommands() bool {
	return slices.ContainsFunc(l.files(), func(file *layer) bool { return len(file.commands) > 0 })
}

// Restriction returns the gravest ask or deny rule that any of the commands meets.
func (p Policy) Restriction(commands []Command, complete bool) (r Restriction, found bool) {
	doubtful := !complete || slices.ContainsFunc(commands, func(c Command) bool { return c.Program == "" && len(c.Argv) > 0 })
	for _, rule := range p.restrictions {
		met := rule.Restriction
		if !slices.ContainsFunc(commands, rule.pattern.catches) {
			if !doubtful && !slices.ContainsFunc(commands, rule.pattern.mayCatch) {
				continue
			}
			met.Deny, met.Doubtful = false, true
		}
		if !found || met.gravity() > r.gravity() {
			r, found = met, true
		}
	}
	return r, found
}

// FirmRules returns the words of each deny rule, and of each of the administrator's ask rules,
// that some command with this beginning meets.
func (p Policy) FirmRules(beginning ...string) (rules [][]string) {
	command := Command{Program: beginning[0], Argv: append(slices.Clip(beginning), "..."), Unsure: 1}
	for _, rule := range p.restrictions {
		if (rule.Deny || rule.Admin) && (rule.pattern.catches(command) || rule.pattern.mayCatch(command)) {
			rules = append(rules, rule.pattern)
		}
	}
	return rules
}

// gravity puts the administrator's doubt above another file's ask, which may be easier to answer.
func (r Restriction) gravity() (sum int) {
	for bit, set := range []bool{!r.Doubtful, r.Admin, r.Deny} {
		if set {
			sum += 1 << bit
		}
	}
	return sum
}

// resolveCommands applies the layers' rules, and returns the hosts that they grant.
func (l *Layers) resolveCommands(p *Policy, layers []*layer, f Flags) []hostrule.Rule {
	var rules []commandRule
	for _, each := range layers {
		rules = append(rules, each.commands...)
		for _, rule := range each.commands {
			if rule.restricts() {
				p.restrictions = append(p.restrictions, restriction{
					Restriction{Deny: rule.action == "deny", Match: rule.match.String(), File: each.file, Admin: each == &l.admin},
					slices.Clone(rule.match),
				})
			}
		}
	}
	granted := sharedGrants(rules, f)
	_, restricted := p.Restriction(f.Commands, f.Complete)
	p.Allowed = granted.action == "allow" && !restricted
	p.Allow, p.RW = append(p.Allow, granted.allow...), append(p.RW, granted.rw...)
	return granted.hosts
}

// sharedGrants returns what the rules give to every command, since all run in one sandbox.
func sharedGrants(rules []commandRule, f Flags) (shared commandRule) {
	if !f.Complete {
		return shared
	}
	first := true
	for _, command := range f.Commands {
		if (pattern{"cd"}).covers(command) {
			continue
		}
		own := grantsFor(rules, command)
		if first {
			shared, first = own, false
			continue
		}
		if own.action != shared.action {
			shared.action = ""
		}
		shared.allow, shared.rw = commonPaths(shared.allow, own.allow), commonPaths(shared.rw, own.rw)
		shared.hosts = only(shared.hosts, func(host hostrule.Rule) bool { return slices.Contains(own.hosts, host) })
	}
	return shared
}

func grantsFor(rules []commandRule, command Command) (sum commandRule) {
	for _, rule := range rules {
		if !rule.match.covers(command) {
			continue
		}
		if rule.action == "allow" {
			sum.action = rule.action
		}
		sum.allow, sum.rw, sum.hosts = append(sum.allow, rule.allow...), append(sum.rw, rule.rw...), append(sum.hosts, rule.hosts...)
	}
	return sum
}

func commonPaths(paths, others []Path) []Path {
	return slices.DeleteFunc(paths, func(path Path) bool {
		return !slices.ContainsFunc(others, func(other Path) bool { return other.Path == path.Path })
	})
}

// grantHosts adds hosts to the allowlists of the given files.
func grantHosts(p *Policy, hosts []hostrule.Rule, files ...string) {
	for i := range p.Allowlists {
		if list := &p.Allowlists[i]; slices.Contains(files, list.From) {
			list.Rules = append(list.Rules, hosts...)
		}
	}
}
