package policy

import (
	"strings"

	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
)

const ruleForm = `write {"match": "git push", "action": "ask"}; a rule's other keys are "allow", "rw" and "hosts"`

// commandRule is one entry of "commands".
type commandRule struct {
	match     pattern
	action    string // allow, ask, deny, host or ""
	allow, rw []Path
	hosts     []hostrule.Rule
}

func (r commandRule) restricts() bool { return r.action == "ask" || r.action == "deny" }
func (r commandRule) grants() bool    { return len(r.allow)+len(r.rw)+len(r.hosts) > 0 }
func (r commandRule) widens() bool    { return r.action == "allow" || r.grants() }

func (l *layer) readCommands(n node) error {
	if object, ok := n.value.Value.(*hujson.Object); ok && len(object.Members) == 0 {
		return nil
	}
	return n.eachElement(`[{"match": "git push", "action": "ask"}]`, func(element node) error {
		rule, err := l.readCommandRule(element)
		l.commands = append(l.commands, rule)
		return err
	})
}

func (l *layer) readCommandRule(n node) (rule commandRule, err error) {
	paths := func(list *[]Path, value node) error {
		return value.eachString(func(text string) error { return l.add(list, "", l.origin.grant, text) })
	}
	err = n.eachMember(fold, func(name string, at, value node) (err error) {
		if value.kind() == 'n' {
			return nil
		}
		switch name {
		case "match":
			rule.match, err = value.pattern()
		case "action":
			rule.action, err = value.choice("allow", "ask", "deny", onHost)
		case "allow":
			err = paths(&rule.allow, value)
		case "rw":
			err = paths(&rule.rw, value)
		case "hosts":
			rule.hosts, err = value.rules(parseAllowed)
		default:
			err = at.blame(problem.New("unknown key %.40q", name).Hint(ruleForm))
		}
		return err
	})
	switch {
	case err != nil:
	case len(rule.match) == 0 || rule.match[0] == "":
		err = n.blame(problem.New(`a rule needs a "match" that names a program`).Hint(ruleForm))
	case rule.action == "" && !rule.grants():
		err = n.blame(problem.New("the rule for %.40q has no action and grants nothing", rule.match).Hint(ruleForm))
	case rule.action == "deny" && rule.grants():
		err = n.blame(problem.New("the rule for %.40q both denies and grants", rule.match).
			Hint(`"deny" stops the whole command; to keep it from a path or host, use the file's own "deny" or "network"`))
	case rule.action == onHost:
		err = n.blame(l.checkHostRule(rule))
	}
	return rule, err
}

// pattern refuses a string that reads like shell text, since it would silently never match.
func (n node) pattern() (words pattern, err error) {
	if n.kind() == '[' {
		err = n.eachString(func(word string) error {
			words = append(words, word)
			return nil
		})
		if err == nil && len(words) > 0 && len(strings.Fields(words[0])) > 1 && !strings.Contains(words[0], "/") {
			err = n.blame(problem.New("%.40q is more than a program's name", words[0]).
				Hint(`a list holds the words of one command, as in ["git", "push"]; give each command a rule of its own`))
		}
		return words, err
	}
	text, err := n.str()
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(text, "\"'`|&;<>()$") {
		return nil, n.blame(problem.New("%.40q holds shell syntax, but is matched against one command's words", text).
			Hint(`name one command; to match such characters, list its words, as in ["git", "commit", "-m", "a & b"]`))
	}
	return strings.Fields(text), nil
}
