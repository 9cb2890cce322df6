package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/sys/projectdir"
	"github.com/parcai/parcai/internal/sys/statedir"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// blocked is the one status of a hook after which an agent does not run its command.
const blocked exitStatus = 2

// agentsCommand makes a command that an installed entry calls. Its words go to a model.
func (a *app) agentsCommand(use, short string, operands int, run func(hook.Route, []string) error) *cobra.Command {
	var state string
	var inPlace bool
	command := a.rawCommand(use, short, func(command *cobra.Command, args []string) error {
		if len(args) != 1+operands {
			return misuse(command, "the arguments must be as in `%s`", use)
		}
		route, err := routeOf(command, args[0], state, inPlace)
		if err != nil {
			return err
		}
		a.reword = hook.HintForModel
		return run(route, args[1:])
	})
	command.Hidden = true
	command.Flags().StringVar(&state, "state", "", "PARCAI_HOME, as it was at install")
	command.Flags().BoolVar(&inPlace, "in-place", false, "write to the project itself, not to its clone")
	return command
}

func (a *app) hookAnswerCommand() *cobra.Command {
	return a.agentsCommand("answer AGENT --state DIR", "Answer an agent's pre-tool hook", 0, func(route hook.Route, _ []string) error {
		if hook.Confined() {
			return nil
		}
		reply, err := route.Answer(os.Stdin)
		if err == nil {
			_, err = os.Stdout.WriteString(reply)
		}
		if err != nil {
			a.fail(err, int(blocked))
			return blocked
		}
		return nil
	})
}

func (a *app) hookAdmitCommand() *cobra.Command {
	return a.agentsCommand("admit AGENT --state DIR -- PID", "Stop an agent that would skip its pre-tool hook", 1, func(_ hook.Route, args []string) error {
		pid, _ := strconv.Atoi(args[0]) // No process is 0, and that is a refusal.
		// The agent sends the whole conversation, and takes a closed pipe for a failure.
		_, _ = io.Copy(io.Discard, os.Stdin)
		_, err := os.Stdout.WriteString(hook.Admit(pid))
		return err
	})
}

func (a *app) hookExecCommand() *cobra.Command {
	var conversation string
	command := a.agentsCommand("exec AGENT --state DIR -- COMMAND", "Run an agent's command", 1, func(route hook.Route, args []string) error {
		if route.Agent == hook.Claude {
			return a.serveClaude(route, args[0])
		}
		target, err := a.target()
		if err != nil {
			return err
		}
		cwd := string(target.GetCwd())
		if a.project == "" {
			a.project = projectdir.Nearest(cwd, []string{os.Getenv("HOME")})
		}
		a.project = hook.PinOf(a.project).Checkout(cwd)
		job := hook.Job{Script: args[0], Turn: route.Turn(conversation), Agreed: route.TakeAgreed(conversation, args[0], a.project, os.Getenv)}
		if route.Agent != hook.Codex {
			return a.runJob(route, job, nil, nil)
		}
		if filepath.Base(os.Getenv("SHELL")) == "zsh" {
			job.Shell = "zsh"
		}
		folder, shown := hook.PatchTool(a.project, os.Getenv)
		if folder != "" {
			_ = os.Setenv("PATH", os.Getenv("PATH")+":"+folder) // It fails only for a bad name.
		}
		return a.runJob(route, job, shown, nil)
	})
	command.Flags().StringVar(&conversation, "conversation", "", "what the hook calls the conversation, whose turn the command belongs to")
	command.Annotations = map[string]string{runsCommand: "yes"}
	return command
}

// serveClaude is Claude Code's shell prefix.
func (a *app) serveClaude(route hook.Route, line string) error {
	if hook.IsUsersOwn(line, os.Getenv) {
		return syscall.Exec("/bin/sh", []string{"/bin/sh", "-c", line}, os.Environ())
	}
	job := hook.ReadLine(line)
	if hook.Confined() {
		return syscall.Exec("/usr/bin/env", []string{"env", job.ShellName(), "-c", line}, os.Environ())
	}
	target, err := a.target()
	if err != nil {
		return err
	}
	shell := hook.Shell{Route: route, Conversation: os.Getenv("CLAUDE_CODE_SESSION_ID")}
	if shell.Pin, err = route.Pin(shell.Conversation, os.Getenv("CLAUDE_PID"), string(target.GetCwd())); err != nil {
		return err
	}
	a.project = shell.ProjectAt(string(target.GetCwd()))
	job.Turn = route.Turn(route.Key(shell.Conversation))
	job.Agreed = route.TakeAgreed(route.Key(shell.Conversation), hook.CommandOf(line), a.project, os.Getenv)
	if job.NoInput {
		if os.Stdin, err = os.Open(os.DevNull); err != nil {
			return err
		}
	}
	return a.runJob(route, job, nil, func(cwd string) error {
		if err := shell.Follow(a.project, cwd); err != nil {
			return err
		}
		return job.TellCwd(cwd)
	})
}

// prepareJob gives a job the flags of `exec --apply --no-prompt`, with the project's grants.
func (a *app) prepareJob(route hook.Route, job hook.Job, shown []string) (*cobra.Command, *runFlags, *parcaiv1.ExecStart, error) {
	if err := route.CheckExposure(a.project, os.Getenv); err != nil {
		return nil, nil, nil, err
	}
	// The prefix is not in the sandbox, where a command may start Claude Code again.
	if err := errors.Join(os.Setenv(statedir.Variable, string(route.State)), os.Unsetenv(hook.PrefixVariable)); err != nil {
		return nil, nil, nil, err
	}
	var flags runFlags
	exec := &cobra.Command{}
	flags.addTo(exec)
	// With a folder named, one that the sandbox lacks is an error. Else the command would start in the project.
	flags.apply, flags.inPlace, flags.noPrompt, flags.shell, flags.cwd = !route.InPlace, route.InPlace, true, job.Shell, "."
	start := &parcaiv1.ExecStart{Script: append([]byte{}, job.Script...), ReportCwd: job.CwdFile != "", Turn: job.Turn, Agreed: job.Agreed}
	if _, err := os.Stat(job.Snapshot); err == nil {
		// The whole folder, so that a project's conversations share one sandbox.
		start.StartupFile, shown = []byte(job.Snapshot), append(shown, filepath.Dir(job.Snapshot))
	}
	folders := hook.FoldersOf(route.Agent, os.Getenv)
	start.ScratchFolder = []byte(folders.Scratch(job.Script))
	flags.policy.Allow = rpc.Bytes(slices.Concat(shown, folders.Skills(a.project), folders.Outputs(a.project, job.Script))...)
	grants := hook.Grants{State: route.State, Project: a.project}
	if !route.InPlace {
		flags.policy.Rw = rpc.Bytes(grants.Present(hook.RW)...)
	}
	flags.policy.Sockets, flags.policy.Devices = rpc.Bytes(grants.Present(hook.Sockets)...), rpc.Bytes(grants.Present(hook.Devices)...)
	return exec, &flags, start, nil
}

// runJob runs a job for a model. carryOver, if set, hears of the command's last folder.
func (a *app) runJob(route hook.Route, job hook.Job, shown []string, carryOver func(cwd string) error) error {
	exec, flags, start, err := a.prepareJob(route, job, shown)
	if err != nil {
		return err
	}
	cwd, _ := syscall.Getwd() // Without one, nothing runs.
	var awaitsReview atomic.Bool
	a.reword = func(hint string) string {
		if grant, found := hook.HintToGrant(hint, cwd); found {
			return grant
		}
		hint = hook.HintForModel(hint)
		if hint == hook.SettleFirst {
			awaitsReview.Store(true)
		}
		return hint
	}
	flags.onExit = func(exit *parcaiv1.Exit) {
		if !exit.GetRefused() {
			a.dropKnownHeld(route, exit.GetOutcome())
		} else if !awaitsReview.Load() {
			a.write("hint: " + hook.AfterRefusal + "\n")
		}
		if carryOver == nil {
			return
		}
		if err := carryOver(string(exit.GetCwd())); err != nil {
			a.say("the next command starts where this one did: "+err.Error(), "")
		}
	}
	return a.run(exec, flags, start)
}

// dropKnownHeld keeps an outcome from naming the same held files after every command.
func (a *app) dropKnownHeld(route hook.Route, outcome *parcaiv1.Outcome) {
	var held []string
	for _, left := range outcome.GetLeft() {
		if left.GetReason() == parcaiv1.LeftReason_LEFT_REASON_HELD {
			held = append(held, string(left.GetPath()))
		}
	}
	conversation := os.Getenv("CLAUDE_CODE_SESSION_ID") + os.Getenv("CODEX_THREAD_ID")
	if !route.IsNews(conversation, a.project, held) && uint64(len(held)) == outcome.GetLeftCount() {
		outcome.Left, outcome.LeftCount = nil, 0
	}
}
