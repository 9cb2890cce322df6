package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// uninstaller is one run of `uninstall`. A part that fails does not keep the others in place.
type uninstaller struct {
	installer
	hooks, files []render.Object
	text         string
	failed       bool
}

func (a *app) uninstallCommand() *cobra.Command {
	u := &uninstaller{installer: installer{app: a}, hooks: []render.Object{}, files: []render.Object{}}
	command := a.command("uninstall [flags]", "Remove every hook and the service, and stop parcaid; no state is deleted", 0,
		func(command *cobra.Command, _ []string) error { return u.run(command) })
	command.Flags().BoolVar(&u.dryRun, "dry-run", false, "say what would go; change nothing")
	command.Flags().BoolVar(&u.force, "force", false, "stop the daemon even if that ends commands")
	return command
}

func (u *uninstaller) run(command *cobra.Command) error {
	if u.project != "" || u.session != "" {
		return misuse(command, "this covers every project, so it takes neither --project nor --session")
	}
	if err := u.locate(command); err != nil {
		return err
	}
	refusal := u.MayStop()
	if refusal != nil && !u.dryRun {
		return refusal
	}
	_, err := u.runningDaemon(nil)
	running := !errors.Is(err, client.ErrNoDaemon)
	// The hooks go first, since each would start the daemon again.
	for _, agent := range hookAgents {
		u.report(u.removeHooks(command, agent))
	}
	u.report(u.removeService())
	var stopErr error
	if !u.dryRun {
		stopErr = u.Stop()
		u.report(stopErr)
	}
	if running && stopErr == nil {
		u.done("stopped", "would stop", "parcaid")
	}
	if u.text == "" && !u.failed {
		u.text = "no hook or service is installed, and parcaid is not running\n"
	}
	state := string(u.service.State)
	object := render.Object{"hooks": u.hooks, "service": u.files, "daemon": running && stopErr == nil, "dry_run": u.dryRun}
	if err := u.result(u.text, object.With("state", []byte(state))); err != nil {
		return err
	}
	if len(u.hooks) > 0 && !u.dryRun {
		u.say("restart those agents; their commands then run unconfined", "")
	}
	u.say(termsafe.Name(state)+" is kept, with staged changes and what `undo` needs", "")
	u.report(refusal)
	if u.failed {
		return notAllDone
	}
	return nil
}

func (u *uninstaller) report(err error) {
	if err != nil {
		u.failed = true
		u.fail(err, int(notAllDone))
	}
}

func (u *uninstaller) done(did, would, what string) {
	if u.dryRun {
		did = would
	}
	u.text += fmt.Sprintf("%s %s\n", did, what)
}

func (u *uninstaller) removeHooks(command *cobra.Command, agent string) error {
	route, err := routeOf(command, agent, string(u.service.State), false)
	if err != nil {
		return err
	}
	paths, unknown := route.SettingsFiles(os.Getenv)
	for _, path := range paths {
		change, err := route.UninstallFrom(path)
		if err == nil && !u.dryRun {
			err = change.Commit()
		}
		u.report(err)
		if err == nil && change.Changes() {
			u.done("removed", "would remove", "the hook from "+termsafe.Name(change.Path))
			u.hooks = append(u.hooks, render.Object{"agent": agent}.With("settings", []byte(change.Path)))
		}
	}
	if unknown > 0 {
		return problem.New("%s may still have a hook, which an older parcaictl put in another folder", agent).
			Hint("run `parcaictl hook uninstall %s` with the variables that named that folder", agent)
	}
	return nil
}

func (u *uninstaller) removeService() error {
	files, err := u.service.Installed()
	if err == nil && len(files) > 0 && !u.dryRun {
		files, err = u.service.Uninstall(u.ctx, u)
	}
	if err != nil {
		return err
	}
	for _, file := range files {
		u.done("removed", "would remove", termsafe.Name(file.Path))
		u.files = append(u.files, render.Object{}.With("path", []byte(file.Path)))
	}
	return nil
}
