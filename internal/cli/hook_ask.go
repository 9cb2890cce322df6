package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// askPatience is how long a command waits for its dialog's text. An agent gives a hook a minute or more.
const askPatience = 30 * time.Second

// hookAskCommand never lets a command through: if it fails, there is no dialog, and the gate refuses by itself.
func (a *app) hookAskCommand() *cobra.Command {
	return a.agentsCommand("ask AGENT --state DIR -- PID", "Ask about a command in the agent's own dialog", 1, func(route hook.Route, args []string) error {
		asking, err := hook.ReadAsking(os.Stdin)
		_, _ = io.Copy(io.Discard, os.Stdin) // The agent takes a closed pipe for a failure.
		switch {
		case err != nil || asking.Command == "" || hook.Confined():
			return err
		case asking.Shown:
			return route.MarkShown(asking)
		}
		route.Withdraw(asking)
		if route.Agent == hook.Claude {
			args[0] = os.Getenv("CLAUDE_PID") // Its hooks start in a shell of their own.
		}
		pid, _ := strconv.Atoi(args[0]) // No process is 0.
		if !route.ReachesAPerson(asking, pid, os.Getenv) {
			return nil
		}
		checked, err := a.checkAsking(route, asking)
		if checked.GetConsequence() == "" {
			return err
		}
		reply, err := route.Offer(asking, strings.TrimSpace(render.Dialog(checked)), checked.GetConsequence(), os.Getenv)
		if err == nil {
			_, err = os.Stdout.WriteString(reply)
		}
		return err
	})
}

// checkAsking asks the gate about a command as runJob will send it.
func (a *app) checkAsking(route hook.Route, asking hook.Asking) (_ *parcaiv1.CheckResponse, err error) {
	if a.project, err = route.ProjectOf(asking, os.Getenv); err != nil {
		return nil, err
	}
	if err := os.Chdir(asking.Dir); err != nil {
		return nil, err
	}
	job := hook.Job{Script: asking.Command}
	if route.Agent == hook.Claude && filepath.Base(os.Getenv("SHELL")) == "zsh" {
		job.Shell = "zsh"
	}
	exec, flags, start, err := a.prepareJob(route, job, nil)
	if err == nil {
		err = a.complete(exec, flags, start)
	}
	if err != nil {
		return nil, err
	}
	api, err := a.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(a.ctx, askPatience)
	defer cancel()
	return api.Check(ctx, &parcaiv1.CheckRequest{Start: start})
}
