package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/cli/doctor"
	"github.com/parcai/parcai/internal/cli/render"
)

func (a *app) doctorCommand() *cobra.Command {
	options := doctor.Options{ProbeArgs: []string{"doctor", "probe"}}
	command := a.command("doctor [flags]", "Prove each guarantee on this host; exit 1 when one fails", 0,
		func(command *cobra.Command, _ []string) error {
			if a.project != "" || a.session != "" {
				return misuse(command, "doctor makes a project of its own, so it takes no --project or --session")
			}
			return a.examine(options)
		})
	command.Long = "Prove each guarantee on this host, through your own daemon and configuration, with\n" +
		"canaries in a throw-away project and home. Exit 1 when one fails or nothing can run."
	addChoice(command, "backend", "the confinement mechanism", backendname.Choices, func(chosen string) { options.Backend = chosen })
	command.AddCommand(&cobra.Command{
		Use: "probe ACTION SUBJECT", Hidden: true, DisableFlagParsing: true, Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error { return doctor.Probe(os.Stdout, args[0], args[1]) },
	})
	return command
}

func (a *app) examine(options doctor.Options) error {
	ending := endingSignals()
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, ending...)
	ctx, stop := signal.NotifyContext(a.ctx, ending...)
	defer stop()
	report, err := doctor.Run(ctx, options)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		for _, note := range report.Notes {
			a.say(note.Message, note.Hint)
		}
		return signalStatus((<-caught).(syscall.Signal))
	}
	err = a.result(report.Text(), render.Object{
		"ok": report.OK(), "version": report.Version, "daemon_version": report.DaemonVersion,
		"backend": report.Backend, "clone_kind": report.Clone, "network": report.Network,
		"checks": report.Checks, "gaps": report.Gaps, "notes": report.Notes,
	})
	if err == nil && !report.OK() {
		return notAllDone
	}
	return err
}
