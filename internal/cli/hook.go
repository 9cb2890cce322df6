package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

var hookAgents = []string{hook.Claude, hook.Codex, hook.Gemini, hook.Copilot, hook.Opencode, hook.Pi}

func (a *app) hookCommand() *cobra.Command {
	return a.group("hook", "Send the shell commands of an agent on the host into the sandbox",
		a.hookEditCommand("install", "Route an agent's shell commands through `exec --apply`"),
		a.hookEditCommand("uninstall", "Take parcai out of an agent's settings"),
		a.hookGrantCommand(), a.hookAnswerCommand(), a.hookAskCommand(), a.hookAdmitCommand(), a.hookRecordCommand(), a.hookExecCommand())
}

func (a *app) hookEditCommand(verb, short string) *cobra.Command {
	var dryRun, inPlace bool
	installs := verb == "install"
	command := a.command(verb+" [flags] AGENT", short, 1, func(command *cobra.Command, args []string) error {
		if a.project != "" || a.session != "" {
			return misuse(command, "a hook serves every project, so it takes neither --project nor --session")
		}
		state, err := statedir.FromEnv()
		if err != nil {
			return err
		}
		// On macOS a clone has another path than the one that the agent knows.
		route, err := routeOf(command, strings.Join(args, ""), string(state), inPlace || runtime.GOOS == "darwin")
		if err != nil {
			return err
		}
		plan := route.Uninstall
		if installs {
			route.Program = lastingPath(route.Program)
			plan = route.Install
		}
		change, err := plan(os.Getenv)
		if err == nil && !dryRun {
			err = change.Commit()
		}
		if err != nil {
			return err
		}
		return a.reportHook(route.Agent, change, installs, dryRun)
	})
	command.ValidArgs = hookAgents
	command.Flags().BoolVar(&dryRun, "dry-run", false, "print the change to the settings; write nothing")
	if installs {
		command.Flags().BoolVar(&inPlace, "in-place", false, "let commands write to the project itself, not to its clone")
	}
	return command
}

func routeOf(command *cobra.Command, agent, state string, inPlace bool) (hook.Route, error) {
	if agent == hook.Qwen {
		return hook.Route{}, problem.New("a hook of Qwen Code's cannot change a command, so it cannot send one into the sandbox").Hint("use `parcaictl run qwen`")
	}
	if !slices.Contains(hookAgents, agent) {
		return hook.Route{}, misuse(command, "name an agent: claude, codex, gemini, copilot, opencode or pi")
	}
	if !filepath.IsAbs(state) {
		return hook.Route{}, misuse(command, "--state takes an absolute path")
	}
	program, err := os.Executable()
	if err != nil {
		return hook.Route{}, problem.New("cannot find parcaictl's own path: %w", err)
	}
	return hook.Route{Agent: agent, Program: program, State: statedir.Dir(state), InPlace: inPlace}, nil
}

// lastingPath prefers the link on PATH to the program behind it, which an upgrade moves.
func lastingPath(program string) string {
	link, _ := exec.LookPath("parcaictl")
	linked, _ := os.Stat(link)
	if own, _ := os.Stat(program); filepath.IsAbs(link) && os.SameFile(linked, own) {
		return link
	}
	return program
}

func (a *app) reportHook(agent string, change hook.Change, installs, dryRun bool) error {
	object := render.Object{"agent": agent, "settings": change.Path, "changed": change.Changes(), "dry_run": dryRun}
	file := termsafe.Name(change.Path)
	var err error
	switch {
	case dryRun && change.Changes():
		object["diff"] = change.Diff()
		err = a.result(change.Diff(), object)
	case !installs && change.Changes():
		err = a.summary("removed the hook from "+file+"; restart "+agent+" if it is running", object)
	case !installs:
		err = a.summary("there is no hook in "+file, object)
	case change.Changes() && len(change.Notices) > 0: // They say why it may not hold.
		err = a.summary("added the hook to "+file, object)
	case change.Changes():
		err = a.summary("added the hook to "+file+"; it holds from the next start of "+agent, object)
	default:
		err = a.summary("the hook is already in "+file, object)
	}
	for _, notice := range change.Notices {
		a.say(notice.Message, notice.Hint)
	}
	return err
}
