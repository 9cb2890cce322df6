package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// installer is one run of `service install` or `service uninstall`.
type installer struct {
	*app
	dryRun, force bool
	manager       string
	service       service.Service
}

func (a *app) serviceCommand() *cobra.Command {
	i := &installer{app: a}
	command := func(name, short, dryRun string, run func() error) *cobra.Command {
		command := a.command(name+" [flags]", short, 0, func(command *cobra.Command, _ []string) error {
			if err := i.locate(command); err != nil {
				return err
			}
			return run()
		})
		command.Flags().BoolVar(&i.dryRun, "dry-run", false, dryRun)
		command.Flags().BoolVar(&i.force, "force", false, "stop the daemon even if that ends commands")
		command.Flags().Var(&textFlag{value: &i.manager, kind: "NAME", utf8: true}, "manager", "with --dry-run: systemd or launchd (default: this system's)")
		return command
	}
	return a.group("service", "Let systemd or launchd run parcaid",
		command("install", "Write and enable the user's service", "print the files; change nothing", i.install),
		command("uninstall", "Stop and remove the user's service; staged changes are kept", "print the files that would go; change nothing", i.uninstall))
}

func (i *installer) locate(command *cobra.Command) error {
	manager := service.Manager(i.manager)
	switch {
	case manager == "":
		manager = service.Native()
	case manager != service.Systemd && manager != service.Launchd:
		return misuse(command, "--manager is systemd or launchd, not %q", i.manager)
	case manager != service.Native() && !i.dryRun:
		return misuse(command, "this system has no %s; --dry-run prints its files", manager)
	}
	state, err := statedir.FromEnv()
	if err == nil {
		i.service, err = service.Locate(manager, state)
	}
	return err
}

func (i *installer) install() error {
	program, err := service.FindDaemon()
	if err != nil {
		return err
	}
	files, err := i.service.Files(program)
	if err != nil {
		return err
	}
	if i.dryRun {
		if _, err := i.service.Installed(); err != nil {
			i.say("a real run would be refused: "+termsafe.Line(err.Error()), problem.HintOf(err))
		}
		return i.show(files)
	}
	changed, err := i.service.Install(i.ctx, files, i)
	if err != nil {
		return err
	}
	if !changed {
		return i.summary("the service is installed already", i.object(files, false))
	}
	return i.summary(fmt.Sprintf("%s now runs parcaid, from the files in %s", i.service.Manager, termsafe.Name(i.service.Folder)), i.object(files, true))
}

func (i *installer) uninstall() error {
	files, err := i.service.Installed()
	switch {
	case err != nil:
		return err
	case len(files) == 0:
		return i.summary("no service is installed in "+termsafe.Name(i.service.Folder), i.object(nil, false))
	case i.dryRun:
		return i.show(files)
	}
	if files, err = i.service.Uninstall(i.ctx, i); err != nil {
		return err
	}
	return i.summary("removed the service; parcaictl starts the daemon when it needs one", i.object(files, true))
}

func (i *installer) show(files []service.File) error {
	var texts []string
	for _, file := range files {
		texts = append(texts, "==> "+termsafe.Name(file.Path)+" <==\n"+file.Text)
	}
	return i.result(strings.Join(texts, "\n"), i.object(files, false))
}

func (i *installer) object(files []service.File, changed bool) render.Object {
	objects := []render.Object{}
	for _, file := range files {
		objects = append(objects, render.Object{"text": file.Text}.With("path", []byte(file.Path)))
	}
	return render.Object{"manager": i.service.Manager, "changed": changed, "files": objects}
}

func (i *installer) MayStop() error {
	daemon, err := i.runningDaemon(nil)
	switch {
	case errors.Is(err, client.ErrNoDaemon):
		return nil
	case daemon.GetCommands() > 0 && !i.force:
		return problem.New("parcaid would have to stop, and it is running commands (%d)", daemon.GetCommands()).
			Hint("let them finish, or end them with --force; `parcaictl session list` shows where they run")
	}
	return err
}

func (i *installer) Stop() error {
	if err := i.MayStop(); err != nil {
		return err
	}
	if daemon, _ := i.runningDaemon(nil); daemon.GetSandboxes() > 0 {
		i.say("stopping parcaid, and with it whatever was left in the background; staged changes are kept", "")
	}
	if err := i.endDaemon(); !errors.Is(err, client.ErrNoDaemon) {
		return err
	}
	return nil
}

func (i *installer) Await() error {
	const patience, interval = 10 * time.Second, 50 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(interval) {
		i.service.Knock()
		_, err := i.runningDaemon(nil)
		if !errors.Is(err, client.ErrNoDaemon) {
			return err
		}
		if time.Now().After(deadline) {
			return service.NotStarted(i.service.State)
		}
	}
}
