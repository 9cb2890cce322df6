package server

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/text/shellword"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

const (
	maxIntent    = 4096
	maxEscalated = 32 << 10
)

var declaredRisks = map[parcaiv1.Risk]gate.Declared{
	parcaiv1.Risk_RISK_LOW: gate.Low, parcaiv1.Risk_RISK_MEDIUM: gate.Medium, parcaiv1.Risk_RISK_HIGH: gate.High,
}

// command is what a caller asks to run, under its policy.
type command struct {
	session.Request
	// text is the command as a person would type it.
	text     string
	declared gate.Declared
	intent   string
	yes      bool
	timeout  time.Duration
	// unconfinable says why no backend can run it.
	unconfinable error
	// known returns the secrets that the session masks.
	known func() []secrets.Secret
}

func checkStart(start *parcaiv1.ExecStart) error {
	if start == nil {
		return problem.New("the first message must be `start`")
	}
	forms := 0
	for _, given := range []bool{len(start.GetArgv()) > 0, start.Script != nil, start.GetInteractive()} {
		if given {
			forms++
		}
	}
	switch {
	case forms != 1:
		return problem.New("give exactly one of `argv`, `script` and `interactive`")
	case hasNUL(toStrings(start.GetArgv()), toStrings(start.GetEnviron()), toStrings(start.GetFlags().GetEnv()), []string{string(start.GetScript())}):
		return problem.New("an argument or variable holds a NUL byte, which no program can be given")
	case len(start.GetIntent()) > maxIntent:
		return problem.New("the intent is longer than %d bytes", maxIntent).Hint("say it in a sentence")
	case start.GetAgent() && (len(start.GetArgv()) == 0 || start.GetEscalate()):
		return problem.New("an agent is named by `argv`, and cannot be escalated")
	case (len(start.GetStartupFile()) > 0 || start.GetReportCwd()) && (start.Script == nil || start.GetEscalate()):
		return problem.New("`startup_file` and `report_cwd` need `script`, and cannot be escalated")
	case start.GetEscalate():
		return checkEscalation(start)
	}
	return nil
}

func checkEscalation(start *parcaiv1.ExecStart) error {
	flags := start.GetFlags()
	switch {
	case start.GetInteractive():
		return problem.New("an interactive shell cannot be escalated").Hint("escalate one command, or use your own shell")
	case len(start.GetScript())+len(slices.Concat(start.GetArgv()...)) > maxEscalated:
		return problem.New("an escalated command is shown whole, so it may have %d KiB at most", maxEscalated>>10).Hint("put it in a file, apply that, and run the file")
	case start.GetDryRun():
		return problem.New("--dry-run prints a sandbox, and --escalate has none").Hint("`parcaictl check --escalate` says what it would destroy")
	case flags.GetNoNetwork() || flags.GetSecrets() || len(flags.GetDeny()) > 0 || flags.GetMode() != parcaiv1.Mode_MODE_UNSPECIFIED:
		return problem.New("--escalate leaves the sandbox, so --no-network, --secrets, --deny and the modes cannot hold with it").Hint("drop them, or drop --escalate")
	}
	return nil
}

// commandOf reads a request. Its Input is still to be set.
func commandOf(t target, start *parcaiv1.ExecStart) command {
	c := command{
		Request: session.Request{
			Shell: string(start.GetShell()), HostCwd: t.cwd, Escalate: start.GetEscalate(),
			Command: executor.Command{Argv: toStrings(start.GetArgv()), Umask: 0o022},
			Frame:   session.Frame{StartupFile: string(start.GetStartupFile()), ReportCwd: start.GetReportCwd()},
		},
		declared: declaredRisks[start.GetRisk()], intent: start.GetIntent(), yes: start.GetYes(),
		timeout: time.Duration(min(start.GetTimeoutMs(), math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond,
	}
	if start.Script != nil {
		c.Script = new(string(start.GetScript()))
	}
	if start.Umask != nil {
		c.Command.Umask = int(start.GetUmask() & 0o777)
	}
	if cwd := start.GetCwd(); len(cwd) > 0 {
		c.Cwd = t.abs(string(cwd))
	}
	if size := start.GetTerminal(); size != nil {
		c.Command.Terminal = new(sizeOf(size))
	}
	c.Label = cmp.Or(strings.Join(c.Command.Argv, " "), string(start.GetScript()), "shell")
	c.text = cmp.Or(strings.Join(each(c.Command.Argv, shellword.QuoteIfNeeded), " "), c.Label)
	return c
}

func sizeOf(size *parcaiv1.TerminalSize) executor.Size {
	return executor.Size{Rows: uint16(min(size.GetRows(), math.MaxUint16)), Columns: uint16(min(size.GetColumns(), math.MaxUint16))}
}

func (c command) interactive() bool { return c.Script == nil && len(c.Command.Argv) == 0 }

// in puts the command into its circumstances, for analysis.
func (c command) in(at risk.Request) risk.Request {
	at.Argv, at.Script, at.Dialect = c.Command.Argv, c.Script, script.Bash
	if c.Script == nil {
		return at
	}
	switch family, _, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(filepath.Base(c.Shell)), ".exe"), "-"); family {
	case "zsh":
		at.Dialect = script.Zsh
	case "pwsh", "powershell":
		at.Dialect = script.PowerShell
	case "cmd":
		at.Dialect = script.CMD
	}
	return at
}

func (c command) rule(report risk.Report) gate.Ruling {
	return gate.Rule(gate.Case{Report: report, Policy: c.Input.Policy, Declared: c.declared, Escalate: c.Escalate})
}

// withCommands adds to flags what the rules about commands are matched against.
func (c command) withCommands(flags policy.Flags, t target, environ []string) policy.Flags {
	if c.interactive() {
		return flags
	}
	commands, complete := risk.Commands(c.in(risk.Request{Env: slices.Concat(environ, flags.Env), Dir: cmp.Or(c.Cwd, t.cwd), Project: t.project, Home: t.home}))
	flags.Commands, flags.Complete = gate.PolicyCommands(commands), complete
	// A rule vouches for a program, and not for what --shell or --env would make of it.
	if len(flags.Env) > 0 || strings.Contains(c.Shell, "/") && !slices.Contains([]string{"/bin", "/usr/bin"}, filepath.Dir(c.Shell)) {
		flags.Complete = false
	}
	return flags
}

func (c command) getenv(name string) string {
	for _, entry := range slices.Backward(c.Input.Environ) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// setting is what decides an escalated command's effect besides its text.
func (c command) setting(dir string) (lines []string) {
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

func (c command) redactedText() string {
	if c.Script != nil || c.interactive() {
		return c.redact(c.text)
	}
	return c.redactedArgv(c.Command.Argv)
}

// redactedArgv looks for secrets before quoting, which may split one, and after, for `--password X`.
func (c command) redactedArgv(argv []string) string {
	return c.redact(strings.Join(each(argv, func(argument string) string {
		if strings.Contains(argument, "'") {
			argument = c.redact(argument)
		}
		return shellword.QuoteIfNeeded(argument)
	}), " "))
}

func (c command) redact(text string) string {
	if text == "" {
		return ""
	}
	return secrets.Redact(text, slices.Concat(c.Input.Environ, c.Input.Policy.Env), c.known())
}
