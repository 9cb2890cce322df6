package command

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/gate"
)

// byRule is the record's answer for a standing escalation.
const byRule = "standing rule"

// literal is what the standing escalations are matched against, or nil where none can hold.
func (c *Command) literal() [][]string {
	switch {
	case c.IsAgent, c.interactive(), !c.MayLeave:
		return nil
	case c.Script == nil:
		return [][]string{c.Command.Argv}
	case c.Shell != "" && !slices.Contains([]string{"sh", "bash", "zsh"}, filepath.Base(c.Shell)), c.hasForeignShell():
		return nil
	}
	return gate.Literal(*c.Script)
}

// takeHostRule sends the command to the host, with no variable that leads to what a command could have written.
// It declines if one of the programs is such a file even so.
func (c *Command) takeHostRule(resolved *policy.Policy, commands [][]string) (declined problem.Notice, taken bool) {
	settings := slices.DeleteFunc(slices.Clone(resolved.Env), func(entry string) bool { return !strings.Contains(entry, "=") })
	host := c.runner.Sessions.Host(c.Target.Session, c.runner.PlanInput(c.Target, *resolved, plan.MergeEnv(c.Environ, settings)))
	programs := []string{c.Shell}
	for _, argv := range commands {
		programs = append(programs, argv[0])
	}
	for _, name := range programs {
		if program := host.Find(name); program != "" && host.Writable(program) {
			return policy.NotOnHost(resolved.HostRule, "a command could have written "+termsafe.Name(program)), false
		}
	}
	c.Escalate, c.Environ, resolved.Env = true, host.Environment(), nil
	return problem.Notice{}, true
}

// hostRuleNotices says where a standing escalation takes effect, and where it cannot.
func (c *Command) hostRuleNotices(layers *policy.Layers, resolved policy.Policy) []problem.Notice {
	rules := layers.HostRules()
	switch {
	case resolved.HostRule != "":
		return []problem.Notice{{Message: fmt.Sprintf("%s sends %q to the host, outside the sandbox", termsafe.Name(c.runner.Dir.Config()), resolved.HostRule)}}
	case len(rules) > 0 && (c.IsAgent || c.interactive()):
		return []problem.Notice{{
			Message: fmt.Sprintf("in here nothing leaves the sandbox, so your rules that run %q on the host do not hold", rules),
			Hint:    "grant what those commands need with --socket, or run them with `parcaictl exec` or in hook mode",
		}}
	}
	return nil
}
