package command

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

// Request is what a caller asks to run.
type Request struct {
	// Request's Input and HostCwd are set by Resolve, and its Label once the session is known.
	session.Request
	Target  Target
	Flags   policy.Flags
	Environ []string
	// MayLeave says that the daemon starts the command, so that a rule can send it to the host.
	MayLeave     bool
	Declared     gate.Declared
	Intent       string
	Yes          bool
	Timeout      time.Duration
	ReportStaged bool
	// Agreed is a Consequence to which a person has said yes in the caller's own dialog.
	Agreed string
	// Tell, if set, shows a notice to the caller, and fails if it cannot.
	Tell func(problem.Notice) error
	// Shown, if set, reports whether the command has just printed a text where notices go.
	Shown func(text string) bool
	// Progress, if set, begins a stretch of work that may be long. done ends it.
	Progress func() (report session.Progress, done func())
}

// CheckEscalation is the one rule for what cannot go with --escalate.
func (r Request) CheckEscalation() error {
	const maxShown = 32 << 10
	if !r.Escalate {
		return nil
	}
	shown := len(strings.Join(r.Command.Argv, ""))
	if r.Script != nil {
		shown += len(*r.Script)
	}
	f, excluded := r.Flags, ""
	switch {
	case r.interactive():
		return problem.New("an interactive shell cannot be escalated").Hint("escalate one command, or use your own shell")
	case shown > maxShown:
		return problem.New("an escalated command is shown whole, so it may have %d KiB at most", maxShown>>10).Hint("put it in a file, apply that, and run the file")
	case f.NoNetwork:
		excluded = "no-network"
	case f.Secrets:
		excluded = "secrets"
	case len(f.Allow) > 0:
		excluded = "allow"
	case len(f.RW) > 0:
		excluded = "rw"
	case len(f.Sockets) > 0:
		excluded = "socket"
	case len(f.Devices) > 0:
		excluded = "device"
	case len(f.Deny) > 0:
		excluded = "deny"
	case f.Mode != policy.Stage:
		excluded = f.Mode.String()
	case f.Backend != "":
		excluded = "backend"
	default:
		return nil
	}
	return problem.New("--escalate and --%s exclude each other: an escalated command has no sandbox", excluded).Hint("drop one of them")
}

func (r Request) interactive() bool { return r.Script == nil && len(r.Command.Argv) == 0 }

// in puts the command into its circumstances, for analysis.
func (c *Command) in(at risk.Request) risk.Request {
	at.Argv, at.Script, at.Dialect = c.Command.Argv, c.Script, script.Bash
	// A granted socket reaches a server without any network.
	at.NoNetwork = at.NoNetwork && len(c.Input.Policy.Sockets) == 0
	if c.Script == nil {
		return at
	}
	family, _, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(filepath.Base(c.Shell)), ".exe"), "-")
	switch family {
	case "zsh":
		at.Dialect = script.Zsh
	case "pwsh", "powershell":
		at.Dialect = script.PowerShell
	case "cmd":
		at.Dialect = script.CMD
	}
	return at
}

func (c *Command) rule(report risk.Report) gate.Ruling {
	return gate.Rule(gate.Case{Report: report, Policy: c.Input.Policy, Declared: c.Declared, Escalate: c.Escalate})
}

// setting is what decides an escalated command's effect besides its text.
func (c *Command) setting(dir string) (lines []string) {
	if !c.Escalate {
		return nil
	}
	lines = []string{"it starts in " + dir}
	if c.Shell != "" && c.Script != nil {
		lines = append(lines, "its shell is the program "+c.Shell)
	}
	for _, entry := range c.Input.Policy.Env {
		if strings.Contains(entry, "=") {
			lines = append(lines, "it gets the variable "+entry)
		}
	}
	return lines
}

func (c *Command) redactedText() string {
	if c.Script != nil || c.interactive() {
		return c.redact(c.text)
	}
	return c.redactedArgv(c.Command.Argv)
}

// redactedArgv looks for secrets before quoting, which may split one, and after, for `--password X`.
func (c *Command) redactedArgv(argv []string) string {
	argv = slices.Clone(argv)
	for i, argument := range argv {
		if strings.Contains(argument, "'") {
			argv[i] = c.redact(argument)
		}
	}
	return c.redact(quoted(argv))
}

func (c *Command) redact(text string) string {
	if text == "" {
		return ""
	}
	return secrets.Redact(text, slices.Concat(c.Environ, c.Input.Policy.Env), slices.Concat(c.session.Trail.KnownSecrets(), c.alsoSecret))
}

// BeginLine starts a line of this running shell, under a label without secrets.
func (c *Command) BeginLine(ctx context.Context, id, line string) error {
	return c.Run.BeginLine(ctx, id, c.redact(line))
}

// unprepared is the command for an analysis that reads no file.
func (c *Command) unprepared(env []string) risk.Request {
	t := c.Target
	return c.in(risk.Request{Env: env, Dir: cmp.Or(c.Cwd, t.Cwd), Project: t.Project, Home: t.Home, NoNetwork: c.Input.Policy.NoNetwork})
}

func quoted(argv []string) string {
	words := make([]string, len(argv))
	for i, argument := range argv {
		words[i] = shellword.QuoteIfNeeded(argument)
	}
	return strings.Join(words, " ")
}
