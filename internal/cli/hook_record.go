package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// hookRecordCommand never stops the agent. It shows the user what will be missing from the history.
func (a *app) hookRecordCommand() *cobra.Command {
	return a.agentsCommand("record AGENT --state DIR", "Tell the history of an agent's prompt or edit", 0, func(route hook.Route, _ []string) error {
		event, err := hook.ReadEvent(route.Agent, hook.Translated(route.Agent, os.Stdin))
		_, _ = io.Copy(io.Discard, os.Stdin) // The agent takes a closed pipe for a failure.
		var warnings []string
		loss := "no undo will reverse this: "
		switch {
		case hook.Confined():
			return nil
		case err != nil:
		case event.Moment == hook.Prompt:
			err = route.BeginTurn(route.Key(event.Conversation))
		case event.Moment != hook.Other && len(event.Files) > 0:
			warnings, err = a.recordEdit(route, event)
		case event.Moment == hook.Before && hook.FoldersOf(route.Agent, os.Getenv).MayBeScratch(event.Read):
			warnings, err = a.recordEdit(route, event)
			loss = "this tool may not see the shell's version of the file: "
		}
		if err != nil {
			warnings = append(warnings, loss+status.Convert(err).Message())
		}
		if len(warnings) == 0 {
			return nil
		}
		_, err = os.Stdout.WriteString(route.WarningAt(event.Moment, "parcai: "+termsafe.Line(strings.Join(warnings, "; "))))
		return err
	})
}

func (a *app) recordEdit(route hook.Route, event hook.Event) (warnings []string, err error) {
	a.project, err = route.ProjectOfEdit(event, os.Getenv)
	if err = errors.Join(err, os.Setenv(statedir.Variable, string(route.State))); err != nil {
		return nil, err
	}
	if event.Read != "" && relpath.Holds(a.project, event.Read) {
		return nil, nil
	}
	r, err := a.remote()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(a.ctx, hook.RecordPatience)
	defer cancel()
	var response *parcaiv1.EditResponse
	if event.Moment == hook.After {
		response, err = r.api.EndEdit(ctx, &parcaiv1.EndEditRequest{Target: r.target, Id: event.Call})
	} else {
		response, err = r.api.BeginEdit(ctx, &parcaiv1.BeginEditRequest{
			Target: r.target, Id: event.Call, Paths: rpc.Bytes(event.Paths()...), Label: event.Label(a.project), Turn: route.Turn(route.Key(event.Conversation)),
			OnlyReads: event.Read != "", ScratchFolder: []byte(hook.FoldersOf(route.Agent, os.Getenv).Scratch(strings.Join(event.Paths(), " "))),
		})
	}
	for _, notice := range response.GetNotices() {
		warnings = append(warnings, notice.GetMessage())
	}
	return warnings, err
}
