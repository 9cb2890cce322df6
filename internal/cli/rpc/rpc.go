// Package rpc is what the CLI, doctor and the MCP server share in calling the daemon.
package rpc

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Bytes converts texts for a message, whose strings would have to be UTF-8.
func Bytes(texts ...string) [][]byte {
	converted := make([][]byte, len(texts))
	for i, text := range texts {
		converted[i] = []byte(text)
	}
	return converted
}

// Receive hands each message of a stream to use.
func Receive[T any](stream grpc.ServerStreamingClient[T], use func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(message)
		}
		if err != nil {
			return err
		}
	}
}

// History joins the pages of a History call, and hands their notices to tell.
func History(ctx context.Context, api parcaiv1.ParcaiClient, request *parcaiv1.HistoryRequest, tell func([]*parcaiv1.Notice)) (steps []*parcaiv1.Step, err error) {
	stream, err := api.History(ctx, request)
	if err != nil {
		return nil, err
	}
	err = Receive(stream, func(page *parcaiv1.HistoryResponse) error {
		tell(page.GetNotices())
		steps = append(steps, page.GetSteps()...)
		return nil
	})
	return steps, err
}

// Status joins the pages of a Status call, and hands their notices to tell.
func Status(ctx context.Context, api parcaiv1.ParcaiClient, request *parcaiv1.StatusRequest, tell func([]*parcaiv1.Notice)) (whole *parcaiv1.StatusResponse, err error) {
	stream, err := api.Status(ctx, request)
	if err != nil {
		return nil, err
	}
	err = Receive(stream, func(page *parcaiv1.StatusResponse) error {
		tell(page.GetNotices())
		page.Notices = nil
		if whole == nil {
			whole = page
		} else {
			whole.Changes = append(whole.Changes, page.GetChanges()...)
		}
		return nil
	})
	return whole, err
}

// Outcome follows a call of Apply, Discard, Undo or Checkpoint to its end.
func Outcome(stream grpc.ServerStreamingClient[parcaiv1.SettleResponse], progress func(*parcaiv1.Progress), tell func([]*parcaiv1.Notice)) (outcome *parcaiv1.Outcome, err error) {
	err = Receive(stream, func(response *parcaiv1.SettleResponse) error {
		switch message := response.GetMessage().(type) {
		case *parcaiv1.SettleResponse_Progress:
			progress(message.Progress)
		case *parcaiv1.SettleResponse_Notice:
			tell([]*parcaiv1.Notice{message.Notice})
		case *parcaiv1.SettleResponse_Outcome:
			outcome = message.Outcome
		}
		return nil
	})
	return outcome, err
}

// Hunks joins the parts of each hunk of a GetHunks call.
func Hunks(ctx context.Context, api parcaiv1.ParcaiClient, request *parcaiv1.GetHunksRequest) (hunks [][]byte, err error) {
	stream, err := api.GetHunks(ctx, request)
	if err != nil {
		return nil, err
	}
	err = Receive(stream, func(part *parcaiv1.GetHunksResponse) error {
		if int(part.GetHunk()) > len(hunks) {
			hunks = append(hunks, nil)
		}
		hunks[len(hunks)-1] = append(hunks[len(hunks)-1], part.GetText()...)
		return nil
	})
	return hunks, err
}
