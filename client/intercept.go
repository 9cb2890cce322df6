package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (c *Client) interceptUnary(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	var header, trailer metadata.MD
	err := invoke(ctx, method, request, reply, conn, append(options, grpc.Header(&header), grpc.Trailer(&trailer))...)
	c.checkVersion(header)
	c.checkVersion(trailer)
	return c.explain(ctx, err)
}

func (c *Client) interceptStream(ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn,
	method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	opened, err := open(ctx, description, conn, method, options...)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return &explainedStream{ClientStream: opened, client: c, ctx: ctx}, nil
}

type explainedStream struct {
	grpc.ClientStream
	client *Client
	// ctx is the caller's. The stream's own ends whenever the stream does.
	ctx      context.Context
	received bool
}

func (s *explainedStream) SendMsg(message any) error {
	return s.client.explain(s.ctx, s.ClientStream.SendMsg(message))
}

func (s *explainedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if !s.received {
		s.received = true
		// The header came before this message, so Header does not wait.
		header, _ := s.Header()
		s.client.checkVersion(header)
		if err != nil {
			s.client.checkVersion(s.Trailer())
		}
	}
	return s.client.explain(s.ctx, err)
}

func (c *Client) checkVersion(header metadata.MD) {
	theirs := header[version.Header]
	if len(theirs) > 0 && theirs[0] != version.String() && c.options.OnVersionMismatch != nil {
		c.mismatch.Do(func() { c.options.OnVersionMismatch(theirs[0], version.String()) })
	}
}

// callError keeps a call's status behind a message that people can read.
type callError struct {
	error
	status *status.Status
}

func (e callError) Unwrap() error { return e.error }

func (e callError) GRPCStatus() *status.Status { return e.status }

func (c *Client) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	failure := status.Convert(err)
	return callError{c.cause(ctx, failure), failure}
}

func (c *Client) cause(ctx context.Context, failure *status.Status) error {
	for _, detail := range failure.Details() {
		if p, ok := detail.(*parcaiv1.Problem); ok {
			return problem.New("%s", p.GetMessage()).Hint("%s", p.GetHint())
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	switch failure.Code() {
	case codes.Unavailable:
		if err := c.dialFailure.Load(); err != nil && *err != nil {
			return *err
		}
		return problem.New("parcaid stopped before it finished the request").
			Hint("staged changes are kept, and the next command starts a new daemon; %s may say why", c.dir.Log())
	case codes.Unimplemented:
		return problem.New("the running parcaid does not know this request: %s", failure.Message()).
			Hint("run `parcaictl daemon stop`, then try again")
	case codes.ResourceExhausted:
		return problem.New("a request or its answer is larger than the limit of 4 MiB (%s)", failure.Message()).
			Hint("pass long text in a file or on standard input, and name fewer paths")
	default:
		return errors.New(failure.Message())
	}
}
