package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	usualSteps, maxSteps = 20, 200
	// maxHistory is about how many bytes a list of steps may take, and stepSize what one takes besides its texts.
	maxHistory, stepSize = 24 << 10, 160
	// maxStepPaths is about how many bytes the paths of one step may take.
	maxStepPaths = 400
)

type step struct {
	Step         uint64   `json:"step"`
	Kind         string   `json:"kind" jsonschema:"command, overlap (of commands), background, undo or redo; apply, discard and checkpoint are the user's, and edit changed real files"`
	Time         string   `json:"time"`
	Cause        string   `json:"cause,omitempty" jsonschema:"the command, cut if it is long"`
	Changes      uint64   `json:"count" jsonschema:"how many paths it changed"`
	Paths        []string `json:"paths" jsonschema:"the first of them"`
	LinesAdded   *uint64  `json:"lines_added,omitempty"`
	LinesRemoved *uint64  `json:"lines_removed,omitempty"`
	Reverses     []uint64 `json:"reverses,omitempty" jsonschema:"the steps that an undo or a redo reversed"`
	Partial      bool     `json:"partial,omitempty" jsonschema:"it reversed them only at its own paths"`
	UndoneBy     uint64   `json:"undone_by,omitempty" jsonschema:"the step that reversed it, which a redo may have reversed in turn"`
	Dropped      bool     `json:"dropped,omitempty" jsonschema:"some of what an undo would bring back is not kept"`
}

func stepOf(from *parcaiv1.Step) step {
	const maxReverses = 20
	to := step{
		Step: from.GetId(), Kind: kindOf(from), Time: time.UnixMilli(from.GetUnixMs()).UTC().Format(time.RFC3339),
		Cause: from.GetLabel(), Changes: from.GetCount(), Paths: []string{},
		LinesAdded: from.LinesAdded, LinesRemoved: from.LinesRemoved,
		Reverses: from.GetReverses()[:min(len(from.GetReverses()), maxReverses)],
		Partial:  from.GetPartial(), UndoneBy: from.GetUndoneBy(), Dropped: from.GetDropped(),
	}
	size := 0
	for _, path := range from.GetPaths() {
		name := termsafe.Name(string(path))
		size += len(name) + len(`"",`)
		if size > maxStepPaths {
			break
		}
		to.Paths = append(to.Paths, name)
	}
	return to
}

func kindOf(step *parcaiv1.Step) string {
	if step.GetKind() == parcaiv1.StepKind_STEP_KIND_UNDO {
		return "undo" // The value has two names.
	}
	return render.Word(step.GetKind(), "STEP_KIND_")
}

type historyInput struct {
	Paths []string `json:"paths,omitempty" jsonschema:"only the steps that changed something at or below these, relative to the project's root or absolute. Default: all"`
	Limit uint32   `json:"limit,omitempty" jsonschema:"how many steps to list. Default: 20. At most 200"`
}

type historyResult struct {
	Steps   []step `json:"steps" jsonschema:"newest first"`
	More    bool   `json:"more" jsonschema:"there are older steps; a higher limit or fewer paths may reach them"`
	Notices string `json:"notices"`
}

// firstSteps returns as many of the steps as the limit and the space allow.
func firstSteps(all []*parcaiv1.Step, limit int) []step {
	steps, size := []step{}, 0
	for _, each := range all[:min(len(all), limit)] {
		next := stepOf(each)
		size += stepSize + len(next.Cause) + len(strings.Join(next.Paths, `","`))
		if size > maxHistory {
			break
		}
		steps = append(steps, next)
	}
	return steps
}

func (s *server) history(ctx context.Context, _ *mcp.CallToolRequest, in historyInput) (*mcp.CallToolResult, historyResult, error) {
	paths, err := s.paths(in.Paths)
	if err != nil {
		return nil, historyResult{}, err
	}
	var all []*parcaiv1.Step
	limit, notices := min(cmp.Or(in.Limit, usualSteps), maxSteps), &excerpt{limit: maxNotices}
	stream, err := s.daemon.API().History(ctx, &parcaiv1.HistoryRequest{Target: s.start.GetTarget(), Paths: paths, Limit: limit + 1, Flags: s.start.GetFlags()})
	if err == nil {
		err = rpc.Receive(stream, func(page *parcaiv1.HistoryResponse) error {
			writeNotices(notices, page.GetNotices())
			all = append(all, page.GetSteps()...)
			return nil
		})
	}
	steps := firstSteps(all, int(limit))
	return nil, historyResult{steps, len(steps) < len(all), notices.output().Text}, withNotices(err, notices)
}

type stepInput struct {
	Step  uint64   `json:"step" jsonschema:"the step's number, from the result of run or from history"`
	Paths []string `json:"paths,omitempty" jsonschema:"only its changes at or below these, relative to the project's root or absolute. Default: all"`
}

func (t terms) showRequest(in stepInput) (*parcaiv1.ShowRequest, error) {
	if in.Step == 0 {
		return nil, problem.New("there is no step 0").Hint("the tool history lists the steps")
	}
	paths, err := t.paths(in.Paths)
	return &parcaiv1.ShowRequest{Target: t.start.GetTarget(), Step: in.Step, Paths: paths, Flags: t.start.GetFlags()}, err
}

type showResult struct {
	step
	diffResult
}

func (s *server) show(ctx context.Context, _ *mcp.CallToolRequest, in stepInput) (*mcp.CallToolResult, showResult, error) {
	request, err := s.showRequest(in)
	if err != nil {
		return nil, showResult{}, err
	}
	var shown step
	patch, notices := &excerpt{limit: maxPatch}, &excerpt{limit: maxNotices}
	stream, err := s.daemon.API().Show(ctx, request)
	if err == nil {
		err = rpc.Receive(stream, func(part *parcaiv1.ShowResponse) error {
			if part.GetStep() != nil {
				shown = stepOf(part.GetStep())
			}
			writeNotices(notices, part.GetNotices())
			_, err := patch.Write(part.GetPatch())
			return err
		})
	}
	result := showResult{shown, diffResult{patch.output(), notices.output().Text}}
	text := fmt.Sprintf("step %d, %s: %s\n%s", shown.Step, shown.Kind, shown.Cause, cmp.Or(result.Patch.Text, "no patch"))
	return result.with(text), result, withNotices(err, notices)
}
