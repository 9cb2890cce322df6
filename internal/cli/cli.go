// Package cli is parcaictl's commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/version"
)

// linkName is the name under which the program is `parcaictl shell`.
const linkName = "parcai"

// app is one run of the program.
type app struct {
	ctx context.Context
	reporter

	project, session string
	showVersion      bool

	// client is set by connect. Only the end of the process closes it.
	client *client.Client
}

// Main runs the command line, program name included, and returns the exit status.
func Main(args []string) int {
	a := &app{ctx: context.Background()}
	root := a.root(args)
	root.SetArgs(args[1:])
	command, err := root.ExecuteC()
	a.clearProgress()
	if status, quiet := errors.AsType[exitStatus](err); quiet || err == nil {
		return int(status)
	}
	status := failureStatus(err, command.Annotations[runsCommand] != "")
	a.fail(err, status)
	return status
}

func (a *app) root(args []string) *cobra.Command {
	const summary = "Run commands in a sandbox, on a clone of the project"
	var root *cobra.Command
	switch {
	case strings.TrimPrefix(filepath.Base(args[0]), "-") == linkName:
		root = a.shellCommand()
		root.Use = linkName + " [flags]"
	case len(args) > 1 && args[1] == "exec":
		// Every command of an agent comes this way, and should not pay for the others' flags.
		go warmProtobuf()
		root = a.group("parcaictl", summary, a.execCommand())
	default:
		root = a.group("parcaictl", summary,
			a.execCommand(), a.shellCommand(), a.runCommand(), a.checkCommand(), a.reviewCommand(), a.statusCommand(), a.diffCommand(),
			a.applyCommand(), a.discardCommand(), a.historyCommand(), a.showCommand(), a.undoCommand(), a.redoCommand(), a.checkpointCommand(),
			a.secretsCommand(), a.logCommand(), a.reportCommand(), a.watchCommand(),
			a.answerCommand("approve", "Answer a prompt with yes", true), a.answerCommand("deny", "Answer a prompt with no", false),
			a.mcpCommand(), a.hookCommand(), a.initCommand(), a.trustCommand(), a.doctorCommand(), a.pathCommand(), a.sessionCommand(), a.daemonCommand(), a.serviceCommand(), a.uninstallCommand(), a.completionCommand())
		root.Example = "  parcaictl exec -c 'rm README.md; git status --short'\n  parcaictl status\n  parcaictl discard"
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return misuse(command, "%w%s", err, nearestFlag(command, err))
	})
	flags := root.PersistentFlags()
	flags.Var(&textFlag{value: &a.project, kind: "DIR"}, "project", "the project's folder (default: the nearest with .git or .parcai.json, else this one)")
	flags.Var(&textFlag{value: &a.session, kind: "NAME", utf8: true}, "session", "use another clone of the project")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVar(&a.showVersion, "version", false, "print the version")
	return root
}

// anyNumber lifts the limit on a command's arguments.
const anyNumber = -1

// command makes a command whose arguments are paths or names. An empty one is
// most likely an unset variable, and must not come to mean "everything".
func (a *app) command(use, short string, maxArgs int, run func(*cobra.Command, []string) error) *cobra.Command {
	return a.rawCommand(use, short, func(command *cobra.Command, args []string) error {
		if maxArgs != anyNumber && len(args) > maxArgs {
			return misuse(command, "unexpected argument %q", args[maxArgs])
		}
		if slices.Contains(args, "") {
			return misuse(command, "an argument is empty")
		}
		return run(command, args)
	})
}

func (a *app) rawCommand(use, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			if a.showVersion {
				return a.result("parcaictl "+version.String()+"\n", render.Object{"version": version.String()})
			}
			return run(command, args)
		},
	}
}

// group makes a command that only holds others. Cobra's own would answer a
// mistyped one with help and status 0.
func (a *app) group(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := a.rawCommand(name, short, func(group *cobra.Command, args []string) error {
		if len(args) == 0 {
			if !a.json {
				fmt.Fprintln(os.Stderr, group.UsageString())
			}
			return misuse(group, "name a command")
		}
		if near := group.SuggestionsFor(args[0]); len(near) > 0 {
			return usageError{problem.New("unknown command %q", args[0]).Hint("did you mean `%s %s`?", group.CommandPath(), near[0])}
		}
		return misuse(group, "unknown command %q", args[0])
	})
	group.SuggestionsMinimumDistance = 2
	// An unknown command is the fault to report, not the flags after it.
	group.Flags().SetInterspersed(false)
	group.AddCommand(commands...)
	return group
}

func (a *app) completionCommand() *cobra.Command {
	command := a.command("completion bash|zsh|fish|powershell", "Print a shell's completion script", 1,
		func(command *cobra.Command, args []string) error {
			if a.json {
				return misuse(command, "a completion script has no JSON form")
			}
			switch root := command.Root(); strings.Join(args, "") {
			case "bash":
				return root.GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return root.GenZshCompletion(os.Stdout)
			case "fish":
				return root.GenFishCompletion(os.Stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(os.Stdout)
			}
			return misuse(command, "name a shell: bash, zsh, fish or powershell")
		})
	command.ValidArgs = []string{"bash", "zsh", "fish", "powershell"}
	command.Example = "  source <(parcaictl completion bash)"
	return command
}
