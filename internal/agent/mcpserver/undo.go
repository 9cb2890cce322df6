package mcpserver

import (
	"context"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// undos is what the model has undone. Redo goes by it, so that it never takes back an undo of the user's.
type undos struct {
	sync.Mutex
	// steps are the undos' own, oldest first.
	steps []uint64
}

type undoResult struct {
	Step     uint64 `json:"step" jsonschema:"the new step that this call is"`
	Reversed uint64 `json:"reversed" jsonschema:"the step that it reversed"`
	Changes  uint64 `json:"count" jsonschema:"how many paths it changed"`
	Notices  string `json:"notices"`
}

func undoingTool(name, title, description string) *mcp.Tool {
	// It replaces staged files, though it keeps what they held.
	return &mcp.Tool{Name: name, Title: title, Description: description, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}}
}

func (s *server) undo(ctx context.Context, _ *mcp.CallToolRequest, in stepInput) (*mcp.CallToolResult, undoResult, error) {
	s.undone.Lock()
	defer s.undone.Unlock()
	request, err := s.showRequest(in)
	if err != nil {
		return nil, undoResult{}, err
	}
	step, notices, err := s.lookUp(ctx, request)
	if err == nil {
		err = refuseTheUsers(step)
	}
	if err != nil {
		return nil, undoResult{}, withNotices(err, notices)
	}
	result, err := s.reverse(ctx, request, notices)
	if err == nil && result.Step != 0 {
		s.undone.steps = append(s.undone.steps, result.Step)
	}
	return nil, result, err
}

func (s *server) redo(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, undoResult, error) {
	s.undone.Lock()
	defer s.undone.Unlock()
	last := len(s.undone.steps) - 1
	if last < 0 {
		return nil, undoResult{}, problem.New("nothing that the tool undo did is left to redo").
			Hint("to reverse an earlier undo, find its step with the tool history and give that to the tool undo")
	}
	request := &parcaiv1.ShowRequest{Target: s.start.GetTarget(), Step: s.undone.steps[last]}
	// It goes even if it is refused, or it would stand before the earlier ones for good.
	s.undone.steps = s.undone.steps[:last]
	result, err := s.reverse(ctx, request, &excerpt{limit: maxNotices})
	if err != nil {
		return nil, result, fmt.Errorf("%w (to try again, give step %d to the tool undo)", err, request.GetStep())
	}
	return nil, result, nil
}

// lookUp returns a step. It does not wait for the patch.
func (s *server) lookUp(ctx context.Context, of *parcaiv1.ShowRequest) (*parcaiv1.Step, *excerpt, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	notices := &excerpt{limit: maxNotices}
	stream, err := s.daemon.API().Show(ctx, of)
	for err == nil {
		var part *parcaiv1.ShowResponse
		part, err = stream.Recv()
		writeNotices(notices, part.GetNotices())
		if part.GetStep() != nil {
			return part.GetStep(), notices, nil
		}
	}
	return nil, notices, err
}

// refuseTheUsers leaves the user's decisions alone. A return to a checkpoint would also go over all later work.
func refuseTheUsers(step *parcaiv1.Step) error {
	for _, kind := range []parcaiv1.StepKind{step.GetKind(), step.GetOrigin()} {
		switch kind {
		case parcaiv1.StepKind_STEP_KIND_APPLY, parcaiv1.StepKind_STEP_KIND_DISCARD, parcaiv1.StepKind_STEP_KIND_CHECKPOINT:
			return problem.New("nothing was undone: step %d is the user's %s", step.GetId(), kindOf(step)).
				Hint("ask the user to run `parcaictl undo %d`", step.GetId())
		default:
		}
	}
	return nil
}

// reverse never forces, and changes no real file.
func (s *server) reverse(ctx context.Context, of *parcaiv1.ShowRequest, notices *excerpt) (undoResult, error) {
	var outcome *parcaiv1.Outcome
	request := &parcaiv1.UndoRequest{Target: of.GetTarget(), Step: of.GetStep(), Paths: of.GetPaths(), Flags: s.start.GetFlags(), StagedOnly: true}
	stream, err := s.daemon.API().Undo(ctx, request)
	if err == nil {
		outcome, err = rpc.Outcome(stream, func(*parcaiv1.Progress) {}, func(told []*parcaiv1.Notice) { writeNotices(notices, told) })
	}
	own := outcome.GetSetAside()
	return undoResult{own.GetId(), outcome.GetStep().GetId(), own.GetCount(), notices.output().Text}, withNotices(err, notices)
}
