package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) historyCommand() *cobra.Command {
	var limit uint32
	command := a.command("history [flags] [PATH...]", "List the steps, or those that changed some paths", anyNumber, func(command *cobra.Command, args []string) error {
		// A program would not see the notice that a listing is cut.
		if a.json && !command.Flags().Changed("limit") || limit == math.MaxUint32 {
			limit = 0
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		return r.history(args, limit)
	})
	command.Example = "  parcaictl history src/main.go"
	command.Flags().Uint32VarP(&limit, "limit", "n", 50, "only the newest `N`; 0 lists all, as --json does")
	return command
}

func (r remote) history(paths []string, limit uint32) error {
	request := &parcaiv1.HistoryRequest{Target: r.target, Paths: rpc.Bytes(paths...)}
	if limit > 0 {
		request.Limit = limit + 1 // The extra one shows that there are more.
	}
	steps, err := rpc.History(r.ctx, r.api, request, r.notices)
	if err != nil {
		return err
	}
	more := limit > 0 && len(steps) > int(limit)
	if more {
		steps = steps[:limit]
	}
	switch {
	case r.json:
		return r.result("", render.HistoryJSON(steps, more))
	case len(steps) == 0 && len(paths) > 0:
		return r.summary("no step has changed that", nil)
	case len(steps) == 0:
		return r.summary("no steps yet", nil)
	}
	err = r.result(render.History(steps, len(paths) > 0), nil)
	if more {
		r.say("older steps are left out", "add -n 0 to list them all")
	}
	return err
}

func (a *app) showCommand() *cobra.Command {
	command := a.command("show [flags] STEP [PATH...]", "Print a step's cause and its patch", anyNumber, func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError{problem.New("name a step").Hint(stepsHint)}
		}
		id, err := parseStep(args[0])
		if err != nil {
			return err
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		request, fields := &parcaiv1.ShowRequest{Target: r.target, Step: id, Paths: rpc.Bytes(args[1:]...)}, render.Object{}
		return r.printPatch(fields, func(to io.Writer) error { return r.show(request, fields, to) })
	})
	command.Example = "  parcaictl show 3 src/main.go"
	command.ValidArgsFunction = a.completeStep
	return command
}

// show writes the step's patch. The step itself goes before it, or with --json into fields.
func (r remote) show(request *parcaiv1.ShowRequest, fields render.Object, to io.Writer) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stream, err := r.api.Show(ctx, request)
	if err != nil {
		return err
	}
	return rpc.Receive(stream, func(part *parcaiv1.ShowResponse) error {
		r.notices(part.GetNotices())
		text := part.GetPatch()
		if step := part.GetStep(); step != nil {
			if len(request.GetPaths()) > 0 && len(step.GetPaths()) == 0 {
				r.say(fmt.Sprintf("step %d changed nothing there", step.GetId()), "`parcaictl history PATH` shows the steps that did")
			}
			fields["step"] = render.StepJSON(step)
			if !r.json {
				text = append([]byte(render.ShowHeader(step)), text...)
			}
		}
		if len(text) == 0 {
			return nil
		}
		_, err := to.Write(text)
		return err
	})
}

const stepsHint = "`parcaictl history` shows the steps"

func parseStep(text string) (uint64, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil || id == 0 {
		return 0, usageError{problem.New("%q is not a step's number", text).Hint(stepsHint + ", and `parcaictl history PATH` those of one file")}
	}
	return id, nil
}

// completeStep offers the newest steps, and paths after one. It starts no daemon.
func (a *app) completeStep(_ *cobra.Command, args []string, _ string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	target, err := a.target()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	daemon, err := client.Connect(a.ctx, client.Options{NoStart: true})
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	steps, _ := rpc.History(a.ctx, daemon.API(), &parcaiv1.HistoryRequest{Target: target, Limit: 20}, a.notices)
	for _, step := range steps {
		offers = append(offers, cobra.CompletionWithDesc(fmt.Sprint(step.GetId()), step.GetLabel()))
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
