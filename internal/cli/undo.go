package cli

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const nothingToUndo = "nothing to undo"

func (a *app) undoCommand() *cobra.Command {
	var list bool
	var request parcaiv1.UndoRequest
	command := a.command("undo [flags] [STEP]", "Reverse the last apply or discard, or return to a checkpoint", 1, func(command *cobra.Command, args []string) error {
		if list && (len(args) > 0 || request.GetForce()) {
			return misuse(command, "--list takes no step and no --force")
		}
		if len(args) > 0 {
			var err error
			if request.Step, err = strconv.ParseUint(strings.TrimSpace(args[0]), 10, 64); err != nil || request.GetStep() == 0 {
				return usageError{problem.New("%q is not a step's number", args[0]).Hint("`parcaictl undo --list` shows the steps")}
			}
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
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Flags().BoolVar(&list, "list", false, "show the timeline")
	command.Flags().BoolVar(&request.Force, "force", false, "go ahead over later edits on the host, which are set aside")
	return command
}

func (r remote) undo(request *parcaiv1.UndoRequest) error {
	outcome, err := r.awaitOutcome(r.api.Undo(r.ctx, request))
	if err != nil {
		return err
	}
	if outcome.GetStep() == nil {
		return cmp.Or[error](r.summary(nothingToUndo, render.OutcomeJSON(outcome)), notAllDone)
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
