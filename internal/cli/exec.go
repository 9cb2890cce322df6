package cli

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/process"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// runFlags is the flags that exec, shell, run and check share.
type runFlags struct {
	policy                  parcaiv1.Flags
	apply, discard, inPlace bool
	script, shell, cwd      string
	timeout                 timeoutFlag
	terminal                bool
	dryRun, noPrompt        bool
	yes, escalate           bool
	risk                    parcaiv1.Risk
	intent                  string
	// onExit, if set, hears how the command ended.
	onExit func(*parcaiv1.Exit)
}

func (f *runFlags) addTo(command *cobra.Command) {
	command.Annotations = map[string]string{runsCommand: "yes"}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.Var(&listFlag{&f.policy.Allow, "PATH"}, "allow", "show a path read-only (repeats)")
	flags.Var(&listFlag{&f.policy.Rw, "PATH"}, "rw", "let the command change a real path (repeats)")
	flags.Var(&listFlag{&f.policy.Sockets, "PATH"}, "socket", "let the command connect to a unix socket of the host's (repeats)")
	flags.Var(&listFlag{&f.policy.Devices, "PATH"}, "device", "let the command use a device, such as a GPU (repeats)")
	flags.Var(&listFlag{&f.policy.Deny, "PATH"}, "deny", "hide a path (repeats)")
	flags.Var(&listFlag{&f.policy.Env, "NAME[=VALUE]"}, "env", "pass or set a variable (repeats)")
	flags.BoolVar(&f.policy.NoNetwork, "no-network", false, "leave only a private loopback")
	flags.BoolVar(&f.policy.Secrets, "secrets", false, "mask every secret and filter the network, for the rest of the session")
	flags.BoolVar(&f.apply, "apply", false, "apply the changes at exit")
	flags.BoolVar(&f.discard, "discard", false, "discard the changes at exit")
	flags.BoolVar(&f.inPlace, "in-place", false, "write to the project itself, not to its clone")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the profile and the clone's path; run nothing")
	flags.BoolVar(&f.policy.Verbose, "verbose", false, "describe the clone, the profile and the network")
	flags.Var(&f.timeout, "timeout", "end the command after this long: 30 (seconds), 90s, 1h30m")
	flags.Var(&textFlag{value: &f.cwd, kind: "DIR"}, "cwd", "start in this folder")
	flags.Var(&textFlag{value: &f.shell, kind: "SHELL"}, "shell", "the shell's name or path")
	flags.Var(&textFlag{value: &f.policy.Backend, kind: "NAME", utf8: true}, "backend", "the confinement mechanism")
	flags.BoolVar(&f.noPrompt, "no-prompt", false, "never ask on this terminal; without a watcher, every answer is no")
	flags.BoolVarP(&f.terminal, "tty", "t", false, "give the command a terminal (default: when run on one; -t=false turns it off)")
	flags.BoolVar(&f.yes, "yes", false, "answer yes if the command needs approval; it stays confined")
	flags.StringVar(&f.intent, "intent", "", "say in `TEXT` what the command is for, to its reviewers and the log")
	addChoice(command, "risk", "your own view of the command, which can only raise scrutiny", []string{"low", "medium", "high"},
		func(risk string) { f.risk = parcaiv1.Risk(parcaiv1.Risk_value["RISK_"+strings.ToUpper(risk)]) })
}

func (f *runFlags) addEscalate(command *cobra.Command) {
	command.Flags().BoolVar(&f.escalate, "escalate", false, "run on the host, unconfined, if the model or a person lets it")
}

// startOf reads the command from -c or from the arguments.
func (f *runFlags) startOf(command *cobra.Command, args []string) (*parcaiv1.ExecStart, error) {
	start := &parcaiv1.ExecStart{Argv: rpc.Bytes(args...)}
	switch scripted := command.Flags().Changed("command"); {
	case scripted && len(args) > 0:
		return nil, usageError{problem.New("unexpected argument %q after the script", args[0]).Hint("quote the whole script: -c 'ls -l'")}
	case scripted:
		start.Script = append([]byte{}, f.script...)
	case len(args) > 0 && f.shell != "":
		return nil, misuse(command, "--shell names the shell for -c, and there is no -c")
	case len(args) == 0 && !f.dryRun:
		return nil, usageError{problem.New("there is no command to run").
			Hint("use `%[1]s -- PROGRAM ARG...` or `%[1]s -c SCRIPT`", command.CommandPath())}
	case len(args) == 0:
		start.Script = []byte{} // a profile needs no command
	}
	return start, nil
}

func (f *runFlags) mode() (parcaiv1.Mode, error) {
	switch {
	case f.apply && f.discard:
		return 0, errors.New("--apply and --discard exclude each other")
	case f.apply && f.inPlace:
		return 0, errors.New("--apply and --in-place exclude each other")
	case f.discard && f.inPlace:
		return 0, errors.New("--discard and --in-place exclude each other")
	case f.apply:
		return parcaiv1.Mode_MODE_APPLY, nil
	case f.discard:
		return parcaiv1.Mode_MODE_DISCARD, nil
	case f.inPlace:
		return parcaiv1.Mode_MODE_IN_PLACE, nil
	}
	return parcaiv1.Mode_MODE_UNSPECIFIED, nil
}

func (a *app) execCommand() *cobra.Command {
	var flags runFlags
	command := a.rawCommand("exec [flags] (-c SCRIPT | [--] PROGRAM [ARG...])", "Run one command in the sandbox",
		func(command *cobra.Command, args []string) error {
			start, err := flags.startOf(command, args)
			if err != nil {
				return err
			}
			return a.run(command, &flags, start)
		})
	command.Long = "Run one command in the sandbox, on a clone of the project. Its changes stay staged\n" +
		"until `parcaictl apply` or `parcaictl discard`.\n\n" +
		"The exit status is the command's own, 128+n for a signal, 124 on timeout, 125 when\n" +
		"parcai failed or was misused, 126 when refused, 127 when not found."
	command.Example = "  parcaictl exec -- go test ./...\n  parcaictl exec --no-network --apply -c 'make && make check'"
	command.Flags().StringVarP(&flags.script, "command", "c", "", "run `SCRIPT` in a shell (bash, else sh)")
	flags.addTo(command)
	flags.addEscalate(command)
	return command
}

func (a *app) shellCommand() *cobra.Command {
	var flags runFlags
	command := a.rawCommand("shell [flags]", "Open a shell in the sandbox, and review its changes at exit",
		func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError{problem.New("unexpected argument %q: `%s` opens a shell", args[0], command.CommandPath()).
					Hint("run a program with `parcaictl exec -- PROGRAM`; `parcaictl --help` lists the other commands")}
			}
			return a.run(command, &flags, &parcaiv1.ExecStart{Interactive: true})
		})
	flags.addTo(command)
	return command
}

// complete fills in start from the flags and the caller's state.
func (a *app) complete(command *cobra.Command, flags *runFlags, start *parcaiv1.ExecStart) (err error) {
	if flags.policy.Mode, err = flags.mode(); err != nil {
		return misuse(command, "%w", err)
	}
	start.Environ = rpc.Bytes(os.Environ()...)
	start.Flags, start.Shell, start.Cwd = &flags.policy, []byte(flags.shell), []byte(flags.cwd)
	start.Yes, start.Escalate = flags.yes, flags.escalate
	start.Risk, start.Intent = flags.risk, strings.ToValidUTF8(flags.intent, "\uFFFD")
	start.Target, err = a.target()
	return err
}

func (a *app) run(command *cobra.Command, flags *runFlags, start *parcaiv1.ExecStart) error {
	if err := a.complete(command, flags, start); err != nil {
		return err
	}
	streams := inspectStdio()
	var asker *console.Asker
	if !flags.noPrompt {
		asker = console.NewApprover()
	}
	if !command.Flags().Changed("tty") {
		flags.terminal = streams.allTerminals() && console.Foreground(syscall.Stdin)
	}
	if flags.terminal {
		start.Terminal = terminalSize()
	}
	start.Umask = new(process.Umask())
	start.TimeoutMs, start.DryRun = uint64(flags.timeout), flags.dryRun
	start.MergeStderr, start.CanPrompt = streams.merged, asker != nil
	start.ReportStaged = streams.stderrTerminal || start.GetInteractive() || start.GetAgent() || a.json

	job := newJob(a, start, streams, asker)
	exit, err := job.run()
	if errors.Is(err, syscall.EPIPE) {
		return signalStatus(syscall.SIGPIPE)
	}
	if err != nil {
		return err
	}
	if flags.onExit != nil {
		flags.onExit(exit)
	}
	if job.profile != nil {
		if err := a.result(render.Profile(job.profile), render.ProfileJSON(job.profile)); err != nil {
			return err
		}
	}
	if !start.GetDryRun() {
		if err := job.conclude(exit); err != nil {
			return err
		}
	}
	return exitStatus(exit.GetCode())
}

// conclude says what became of the command's changes, or asks what should.
func (j *job) conclude(exit *parcaiv1.Exit) error {
	r := remote{app: j.app, api: j.client.API(), target: j.start.GetTarget()}
	if j.json {
		j.write(render.ExitJSON(exit).Line())
		return nil
	}
	outcome := exit.GetOutcome()
	if outcome.GetStep() != nil && (j.stdio.stderrTerminal || j.start.GetFlags().GetVerbose()) {
		j.say(render.Done(outcome.GetStep()), "")
	}
	switch {
	case outcome.GetLeftCount() > 0:
		return r.handleLeft(j.takeAsker(), &parcaiv1.ApplyRequest{}, outcome)
	case outcome != nil || !exit.GetStaged():
	case j.start.GetInteractive() || j.start.GetAgent():
		return r.review(j.takeAsker())
	default:
		j.say("changes are staged; see `parcaictl status`, then `apply` or `discard`", "")
	}
	return nil
}
