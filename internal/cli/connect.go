package cli

import (
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// connect reaches the daemon, and starts one if need be.
func (a *app) connect() (parcaiv1.ParcaiClient, error) {
	if a.client == nil {
		connected, err := client.Connect(a.ctx, client.Options{OnVersionMismatch: a.warnOfVersion})
		if err != nil {
			return nil, err
		}
		a.client = connected
	}
	return a.client.API(), nil
}

func (a *app) warnOfVersion(daemon, ours string) {
	a.say(fmt.Sprintf("the running parcaid is version %s, and parcaictl is version %s", daemon, ours),
		"run `parcaictl daemon stop`; the next command starts a new daemon")
}

// target names the session that the command line means.
func (a *app) target() (*parcaiv1.Target, error) {
	// Not os.Getwd: it prefers $PWD, where ".." may lead somewhere else.
	cwd, err := syscall.Getwd()
	if err != nil {
		return nil, problem.New("cannot find the current folder: %w", err).Hint("cd to a folder that exists")
	}
	return &parcaiv1.Target{Cwd: []byte(cwd), Project: []byte(a.project), Session: a.session, Home: []byte(os.Getenv("HOME"))}, nil
}

// remote is the daemon, together with the session that calls are about.
type remote struct {
	*app
	api    parcaiv1.ParcaiClient
	target *parcaiv1.Target
}

// remoteCommand makes a command that has nothing to check before it reaches the daemon.
func (a *app) remoteCommand(use, short string, maxArgs int, run func(r remote, args []string) error) *cobra.Command {
	return a.command(use, short, maxArgs, func(_ *cobra.Command, args []string) error {
		r, err := a.remote()
		if err != nil {
			return err
		}
		return run(r, args)
	})
}

func (a *app) remote() (remote, error) {
	target, err := a.target()
	if err != nil {
		return remote{}, err
	}
	api, err := a.connect()
	return remote{app: a, api: api, target: target}, err
}
