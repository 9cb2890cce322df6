package cli

import (
	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	var live bool
	command := a.rawCommand("run [flags] AGENT [ARG...]", "Run a whole agent in the sandbox, and review its changes at exit",
		func(command *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || args[0] == "":
				return usageError{problem.New("there is no agent to run").
					Hint("use `%s claude`, `codex`, `gemini` or any other program", command.CommandPath())}
			case flags.shell != "":
				return misuse(command, "--shell has no meaning here: the agent picks its own shell")
			case live && (flags.discard || flags.inPlace):
				return misuse(command, "--live applies the clone's changes, so it excludes --discard and --in-place")
			}
			flags.apply = flags.apply || live
			return a.run(command, &flags, &parcaiv1.ExecStart{Argv: rpc.Bytes(args...), Agent: true, Live: live})
		})
	command.Long = "Run a whole agent in the sandbox, on a clone of the project, and review its changes at exit.\n\n" +
		"claude, codex, gemini, copilot, opencode, pi and qwen start with your settings and plugins,\n" +
		"and each of their shell commands passes the gate. A prompt covers the agent's screen\n" +
		"until you answer it. Any other program is confined, but its commands are not judged.\n\n" +
		"Whatever follows the agent's name is the agent's own. The exit status is as for exec."
	command.Example = "  parcaictl run claude\n  parcaictl run --secrets codex exec 'fix the tests'"
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return append([]string{hook.Qwen}, hookAgents...), cobra.ShellCompDirectiveNoFileComp
	}
	flags.addTo(command)
	command.Flags().BoolVar(&live, "live", false, "apply the changes after each step of the agent")
	_ = command.Flags().MarkHidden("shell") // fails only for a flag that is not there
	return command
}
