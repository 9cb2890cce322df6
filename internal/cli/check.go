package cli

import (
	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) checkCommand() *cobra.Command {
	var flags runFlags
	command := a.rawCommand("check [flags] (-c SCRIPT | [--] PROGRAM [ARG...])", "Say what a command would destroy, without running it",
		func(command *cobra.Command, args []string) error {
			start, err := flags.startOf(command, args)
			if err != nil {
				return err
			}
			if err := a.complete(command, &flags, start); err != nil {
				return err
			}
			api, err := a.connect()
			if err != nil {
				return err
			}
			checked, err := api.Check(a.ctx, &parcaiv1.CheckRequest{Start: start})
			if err != nil {
				return err
			}
			a.notices(checked.GetNotices())
			return a.result(render.Check(checked), render.CheckJSON(checked))
		})
	command.Long = "Say what a command would destroy, without running it. The verdict is run, review or ask.\n" +
		"It takes the flags of exec. The exit status is 0 whatever the verdict."
	command.Example = "  parcaictl check -c 'rm -rf \"$OUT\"/build'\n  parcaictl check --shell pwsh -c 'Remove-Item -Recurse build'"
	command.Flags().StringVarP(&flags.script, "command", "c", "", "judge `SCRIPT`")
	flags.addTo(command)
	flags.addEscalate(command)
	delete(command.Annotations, runsCommand)
	command.Flags().Lookup("shell").Usage = "the script's language: bash, zsh, pwsh or cmd"
	completeWith(command, "shell", "bash", "zsh", "pwsh", "cmd")
	return command
}
