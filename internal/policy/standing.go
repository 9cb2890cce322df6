package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// onHost is the action of a standing escalation.
const onHost = "host"

// checkHostRule refuses a standing escalation that is not the user's own, or whose program a project could supply.
func (l *layer) checkHostRule(rule commandRule) error {
	switch program := rule.match[0]; {
	case !l.isUser:
		return problem.New(`only your own file may have a rule with the action "host"`).
			Hint("move it to config.json in $PARCAI_HOME (by default ~/.parcai)")
	case rule.grants():
		return problem.New("the rule for %.40q both runs on the host and grants", rule.match).Hint("remove the grants; the host has no sandbox to widen")
	case strings.Contains(program, "*"), strings.Contains(program, "/") && !filepath.IsAbs(program):
		return problem.New("%.40q could be any project's own program, so it cannot run on the host unasked", program).
			Hint("give a program's name, or its full path")
	}
	return nil
}

// HostRules lists the patterns of the standing escalations.
func (l *Layers) HostRules() (patterns []string) {
	for _, rule := range l.user.commands {
		if rule.action == onHost {
			patterns = append(patterns, rule.match.String())
		}
	}
	return patterns
}

// matchHostRules returns the first command's rule, if rules send every command to the host.
func (l *Layers) matchHostRules(commands [][]string) (first string) {
	for _, argv := range commands {
		command := Command{Program: argv[0], Argv: argv, Plain: true}
		at := slices.IndexFunc(l.user.commands, func(rule commandRule) bool { return rule.action == onHost && rule.match.covers(command) })
		switch {
		case at < 0 && argv[0] != "cd":
			return ""
		case at >= 0 && first == "":
			first = l.user.commands[at].match.String()
		}
	}
	return first
}

// resolveHostRule decides whether a command leaves the sandbox without --escalate.
func (l *Layers) resolveHostRule(p *Policy, f Flags, flags layer) {
	match := l.matchHostRules(f.Literal)
	if match == "" || f.Escalate {
		return
	}
	why := ""
	files := l.files()
	switch at := slices.IndexFunc(files, func(file *layer) bool { return file.escalate != nil && !*file.escalate }); {
	case at >= 0:
		why = termsafe.Name(files[at].file) + ` sets "escalate" to false`
	case f.NoNetwork:
		why = "--no-network cannot hold there"
	case len(flags.deny) > 0:
		why = "--deny cannot hold there"
	case f.Mode == Discard:
		why = "--discard cannot hold there"
	case len(flags.env) > 0:
		why = "--env could change what it does"
	default:
		// A project's variables were trusted for a sandbox.
		p.HostRule, p.Env = match, slices.Concat(l.user.env, l.admin.env)
		return
	}
	p.Notices = append(p.Notices, NotOnHost(match, why))
}

// NotOnHost tells why a command that meets a standing escalation stays in the sandbox.
func NotOnHost(match, why string) problem.Notice {
	return problem.Notice{Message: fmt.Sprintf("this stays in the sandbox, although a rule runs %q on the host: %s", match, why)}
}
