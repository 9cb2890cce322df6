package command

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/broker"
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

// takeHostRule sends the command to the host, with a PATH that leads to nothing that a command could have written.
// It declines if one of the programs is such a file even so.
func (c *Command) takeHostRule(resolved *policy.Policy, commands [][]string) (declined problem.Notice, taken bool) {
	host := broker.Host{Project: c.Target.Project, StateDir: hostpath.Real(string(c.runner.Dir))}
	for _, grant := range resolved.RW {
		host.Granted = append(host.Granted, hostpath.Real(grant.Path))
	}
	env := plan.MergeEnv(c.Environ, resolved.Env)
	// An empty PATH would mean the current folder.
	folders := append(slices.DeleteFunc(filepath.SplitList(environ.Get(env, "PATH")), host.Writable), "/usr/bin", "/bin")
	programs := []string{c.Shell}
	for _, argv := range commands {
		programs = append(programs, argv[0])
	}
	for _, name := range programs {
		if program := findProgram(name, folders); program != "" && host.Writable(program) {
			return policy.NotOnHost(resolved.HostRule, "a command could have written "+termsafe.Name(program)), false
		}
	}
	resolved.Env = append(resolved.Env, "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
	// A shell runs the files that these name before its script.
	for _, name := range []string{"BASH_ENV", "ZDOTDIR"} {
		if value := environ.Get(env, name); value != "" && host.Writable(value) {
			resolved.Env = append(resolved.Env, name+"=/dev/null")
		}
	}
	c.Escalate = true
	return problem.Notice{}, true
}

// findProgram returns the file that a name runs, or "".
func findProgram(name string, folders []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range folders {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program
		}
	}
	return ""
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
