package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) applyCommand() *cobra.Command {
	var request parcaiv1.ApplyRequest
	var prefer string
	var noPrompt, byHunk bool
	command := a.command("apply [flags] [PATH...]", "Bring staged changes to the project", anyNumber, func(command *cobra.Command, args []string) error {
		sides := map[string]parcaiv1.Side{"clone": parcaiv1.Side_SIDE_CLONE, "host": parcaiv1.Side_SIDE_HOST}
		request.Prefer = sides[prefer]
		if prefer != "" && request.GetPrefer() == parcaiv1.Side_SIDE_UNSPECIFIED {
			return misuse(command, "--prefer takes clone or host, not %q", prefer)
		}
		if prefer != "" && request.GetMarkers() || byHunk && (prefer != "" || request.GetMarkers()) {
			return misuse(command, "give only one of --prefer, --markers and --patch")
		}
		if request.AsBranch != "" && (byHunk || request.GetMarkers()) {
			return misuse(command, "--as-branch goes with neither --markers nor --patch")
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		request.Target, request.Paths = r.target, rpc.Bytes(args...)
		if byHunk {
			return r.applyPicked(&request)
		}
		return r.apply(&request, !noPrompt && request.AsBranch == "")
	})
	flags := command.Flags()
	flags.Var(&textFlag{value: &prefer, kind: "clone|host"}, "prefer", "the side that wins a conflict")
	flags.BoolVar(&request.Markers, "markers", false, "write conflicts into the project's files, between git's markers")
	flags.BoolVarP(&byHunk, "patch", "p", false, "ask about each hunk, and leave the rest staged")
	flags.BoolVar(&request.IncludeHeld, "include-held", false, "also apply files outside the project, and those that the host could run, such as git hooks")
	flags.Var(&textFlag{value: &request.Revision, kind: "REVISION", utf8: true}, "revision", "apply only if status --json would still show this revision")
	flags.Var(&textFlag{value: &request.AsBranch, kind: "NAME", utf8: true}, "as-branch", "put the commits and the uncommitted work on this branch, and leave the checkout as it is")
	flags.BoolVar(&noPrompt, "no-prompt", false, "do not offer held files")
	completeWith(command, "prefer", "clone", "host")
	return command
}

// apply offers the held files that it leaves, if prompt is set.
func (r remote) apply(request *parcaiv1.ApplyRequest, prompt bool) error {
	outcome, err := r.awaitOutcome(r.api.Apply(r.ctx, request))
	if err == nil {
		err = r.reportStep(outcome, "nothing to apply")
	}
	if err == nil && !r.json && outcome.GetLeftCount() > 0 {
		var asker *console.Asker
		if prompt {
			asker = console.NewAsker()
		}
		err = r.handleLeft(asker, request, outcome)
	}
	if err == nil && outcome.GetLeftCount() > 0 {
		return notAllDone
	}
	return err
}

func (r remote) applyPicked(request *parcaiv1.ApplyRequest) error {
	asker := console.NewAsker()
	if asker == nil {
		return problem.New("apply --patch asks questions, so it needs a terminal").Hint("`parcaictl apply PATH` applies whole files")
	}
	if err := r.pick(asker, request); err != nil {
		return err
	}
	if len(request.GetPicks()) == 0 {
		return r.reportStep(&parcaiv1.Outcome{}, "nothing to apply")
	}
	return r.apply(request, false)
}

func (a *app) discardCommand() *cobra.Command {
	return a.remoteCommand("discard [flags] [PATH...]", "Drop staged changes", anyNumber, func(r remote, args []string) error {
		return r.discard(rpc.Bytes(args...))
	})
}

func (r remote) discard(paths [][]byte) error {
	outcome, err := r.awaitOutcome(r.api.Discard(r.ctx, &parcaiv1.DiscardRequest{Target: r.target, Paths: paths}))
	if err != nil {
		return err
	}
	return r.reportStep(outcome, "nothing to discard")
}

// awaitOutcome follows a call of Apply, Discard, Undo or Checkpoint to its outcome.
func (r remote) awaitOutcome(stream grpc.ServerStreamingClient[parcaiv1.SettleResponse], err error) (*parcaiv1.Outcome, error) {
	if err != nil {
		return nil, err
	}
	defer r.clearProgress()
	outcome, err := rpc.Outcome(stream, r.progress, r.notices)
	if err == nil && outcome == nil {
		err = errors.New("parcaid did not say what it did")
	}
	return outcome, err
}

// reportStep reports the step that an outcome recorded, or that there was none.
func (r remote) reportStep(outcome *parcaiv1.Outcome, nothing string) error {
	switch {
	case outcome.GetStep() != nil:
		return r.summary(render.Done(outcome.GetStep()), render.OutcomeJSON(outcome))
	case outcome.GetLeftCount() > 0:
		return r.result("", render.OutcomeJSON(outcome))
	}
	return r.summary(nothing, render.OutcomeJSON(outcome))
}
