package tui

import (
	"bytes"
	"context"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"
	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	maxPatch = 1 << 20
	maxSteps = 200
)

var (
	errMoved  = problem.New("nothing was done, because the changes are no longer the ones shown")
	errEnough = errors.New("enough was read")
)

// daemon makes the calls about one session.
type daemon struct {
	ctx    context.Context
	api    parcaiv1.ParcaiClient
	target *parcaiv1.Target
	send   func(tea.Msg)
}

// receive hands each message of a call to use, and ends the call when that fails.
func receive[Request, Response any](ctx context.Context,
	call func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request *Request, use func(*Response) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := call(ctx, request)
	if err != nil {
		return err
	}
	return rpc.Receive(stream, use)
}

func (d *daemon) tell(notices []*parcaiv1.Notice) {
	for _, notice := range notices {
		d.send(notice)
	}
}

func (d *daemon) status(paths [][]byte) (*parcaiv1.StatusResponse, error) {
	return rpc.Status(d.ctx, d.api, &parcaiv1.StatusRequest{Target: d.target, Paths: paths}, d.tell)
}

func (d *daemon) steps() ([]*parcaiv1.Step, error) {
	return rpc.History(d.ctx, d.api, &parcaiv1.HistoryRequest{Target: d.target, Limit: maxSteps}, d.tell)
}

// patchStart keeps a patch as far as it is worth showing.
type patchStart struct{ text []byte }

func (p *patchStart) add(part []byte) error {
	p.text = append(p.text, part...)
	if len(p.text) > maxPatch {
		p.text = append(p.text[:bytes.LastIndexByte(p.text, '\n')+1], "# This is cut short. `parcaictl diff` and `parcaictl show` print all of it.\n"...)
		return errEnough
	}
	return nil
}

func (p *patchStart) result(err error) ([]byte, error) {
	if errors.Is(err, errEnough) {
		return p.text, nil
	}
	return p.text, err
}

func (d *daemon) diff(paths [][]byte, skipIgnored bool) ([]byte, error) {
	var patch patchStart
	request := &parcaiv1.DiffRequest{Target: d.target, Paths: paths, SkipIgnored: skipIgnored}
	return patch.result(receive(d.ctx, d.api.Diff, request, func(part *parcaiv1.DiffResponse) error {
		d.tell(part.GetNotices())
		return patch.add(part.GetPatch())
	}))
}

func (d *daemon) show(step uint64) ([]byte, error) {
	var patch patchStart
	return patch.result(receive(d.ctx, d.api.Show, &parcaiv1.ShowRequest{Target: d.target, Step: step}, func(part *parcaiv1.ShowResponse) error {
		d.tell(part.GetNotices())
		return patch.add(part.GetPatch())
	}))
}

// revisionOf returns the revision under which the daemon takes exactly the changes that were shown, and no newer ones.
func (d *daemon) revisionOf(shown selection) (string, error) {
	now, err := d.status(shown.paths)
	if err != nil {
		return "", err
	}
	same := func(a, b *parcaiv1.Change) bool {
		return bytes.Equal(a.GetPath(), b.GetPath()) && a.GetRevision() == b.GetRevision()
	}
	if !slices.EqualFunc(inTreeOrder(now.GetChanges()), shown.changes, same) {
		return "", errMoved
	}
	return now.GetRevision(), nil
}

// An action is what a yes carries out: one request, and for Apply and Discard the changes that it was made from.
type action struct {
	shown   selection
	apply   *parcaiv1.ApplyRequest
	discard *parcaiv1.DiscardRequest
	undo    *parcaiv1.UndoRequest
	answer  *parcaiv1.Answer
}

func (d *daemon) carryOut(a action) (*parcaiv1.Outcome, error) {
	if a.answer != nil {
		_, err := d.api.AnswerPrompt(d.ctx, &parcaiv1.AnswerPromptRequest{Answer: a.answer})
		return nil, err
	}
	stream, err := d.begin(a)
	if err != nil {
		return nil, err
	}
	return rpc.Outcome(stream, func(progress *parcaiv1.Progress) { d.send(progress) }, d.tell)
}

func (d *daemon) begin(a action) (grpc.ServerStreamingClient[parcaiv1.SettleResponse], error) {
	if a.undo != nil {
		a.undo.Target = d.target
		return d.api.Undo(d.ctx, a.undo)
	}
	revision, err := d.revisionOf(a.shown)
	if err != nil {
		return nil, err
	}
	if a.apply != nil {
		a.apply.Target, a.apply.Paths, a.apply.Revision = d.target, a.shown.paths, revision
		return d.api.Apply(d.ctx, a.apply)
	}
	a.discard.Target, a.discard.Paths, a.discard.Revision = d.target, a.shown.paths, revision
	return d.api.Discard(d.ctx, a.discard)
}
