package cli

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const nothingToUndo = "nothing to undo"

const forceUsage = "go ahead over later changes to the same lines, and without content that is not kept"

func (a *app) undoCommand() *cobra.Command {
	var list bool
	var request parcaiv1.UndoRequest
	command := a.command("undo [flags] [STEP [PATH...]]", "Reverse the newest step, any one step, or an agent's turn", anyNumber, func(command *cobra.Command, args []string) (err error) {
		switch {
		case list && (len(args) > 0 || request.GetForce() || request.GetTurn()):
			return misuse(command, "--list takes no step, no --turn and no --force")
		case request.GetTurn() && len(args) > 0:
			return misuse(command, "--turn takes no step and no path")
		case len(args) > 0:
			if request.Step, err = parseStep(args[0]); err != nil {
				return err
			}
			request.Paths = rpc.Bytes(args[1:]...)
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		if list {
			return r.timeline()
		}
		request.Target = r.target
		return r.undo(&request)
	})
	command.Example = "  parcaictl undo\n  parcaictl undo 3 src/main.go\n  parcaictl undo --turn"
	command.ValidArgsFunction = a.completeStep
	flags := command.Flags()
	flags.BoolVar(&list, "list", false, "show the steps that are not undone")
	flags.BoolVar(&request.Turn, "turn", false, "reverse all that an agent did since your last message")
	flags.BoolVar(&request.Force, "force", false, forceUsage)
	return command
}

func (a *app) redoCommand() *cobra.Command {
	request := parcaiv1.UndoRequest{Redo: true}
	command := a.command("redo [flags]", "Reverse the newest undo", anyNumber, func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return usageError{problem.New("unexpected argument %q", args[0]).Hint("to reverse an older undo, give its step to `parcaictl undo`")}
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		request.Target = r.target
		return r.undo(&request)
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Flags().BoolVar(&request.Force, "force", false, forceUsage)
	return command
}

func (r remote) undo(request *parcaiv1.UndoRequest) error {
	outcome, err := r.awaitOutcome(r.api.Undo(r.ctx, request))
	if err != nil {
		return err
	}
	if outcome.GetStep() == nil {
		nothing := nothingToUndo
		if request.GetRedo() {
			nothing = "nothing to redo"
		} else if request.GetTurn() {
			nothing += ": no step is left of an agent's turn; if the agent has parcai's hook, `parcaictl hook install` brings that up to date"
		}
		return cmp.Or[error](r.summary(nothing, render.OutcomeJSON(outcome)), notAllDone)
	}
	if !r.json {
		undone := render.Undone(outcome)
		r.say(undone.Message, undone.Hint)
	}
	return r.result("", render.OutcomeJSON(outcome))
}

func (r remote) timeline() error {
	timeline, err := r.api.Timeline(r.ctx, &parcaiv1.TimelineRequest{Target: r.target})
	if err != nil {
		return err
	}
	r.notices(timeline.GetNotices())
	steps := timeline.GetSteps()
	if len(steps) == 0 {
		return r.summary(nothingToUndo, render.TimelineJSON(steps))
	}
	return r.result(render.Timeline(steps), render.TimelineJSON(steps))
}

func (a *app) checkpointCommand() *cobra.Command {
	var request parcaiv1.CheckpointRequest
	var inPlace bool
	var label string
	command := a.remoteCommand("checkpoint [flags] [PATH...]", "Save a point that undo returns to", anyNumber, func(r remote, args []string) error {
		request.Target, request.Paths, request.Label = r.target, rpc.Bytes(args...), termsafe.Line(label)
		if inPlace {
			if len(args) == 0 {
				file, err := r.configFile()
				if err != nil {
					return err
				}
				args = []string{filepath.Dir(file)}
			}
			request.RealPaths = append(request.RealPaths, rpc.Bytes(args...)...)
		}
		outcome, err := r.awaitOutcome(r.api.Checkpoint(a.ctx, &request))
		if err != nil {
			return err
		}
		return r.reportStep(outcome, "nothing to save")
	})
	flags := command.Flags()
	flags.Var(&listFlag{&request.RealPaths, "PATH"}, "rw", "also save this real path (repeats)")
	flags.BoolVar(&inPlace, "in-place", false, "also save the project's real files, or the real PATHs")
	flags.StringVarP(&label, "message", "m", "", "a `LABEL` for the timeline")
	return command
}
