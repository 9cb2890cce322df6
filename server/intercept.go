package server

import (
	"context"
	"errors"
	"strings"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// misuse marks an error as the caller's mistake.
type misuse struct{ error }

func (m misuse) Unwrap() error { return m.error }

func versionHeader() metadata.MD { return metadata.Pairs(version.Header, version.String()) }

func (s *service) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	defer s.conclude(info.FullMethod, &err)
	_ = grpc.SetHeader(ctx, versionHeader())
	if err := refuseUnknown(request); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (s *service) interceptStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer s.conclude(info.FullMethod, &err)
	_ = stream.SetHeader(versionHeader())
	return handle(server, strictStream{stream})
}

type strictStream struct{ grpc.ServerStream }

func (s strictStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return refuseUnknown(message)
}

// refuseUnknown keeps a newer client's restriction from being dropped in silence.
func refuseUnknown(request any) error {
	if message, ok := request.(proto.Message); ok && hasUnknown(message.ProtoReflect()) {
		return problem.New("this parcaid (%s) does not know all that was asked of it", version.String()).
			Hint("run `parcaictl daemon stop`, then try again")
	}
	return nil
}

func hasUnknown(message protoreflect.Message) bool {
	found := len(message.GetUnknown()) > 0
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsList() || field.IsMap(): // No request has a list of messages.
		case field.Kind() == protoreflect.MessageKind:
			found = found || hasUnknown(value.Message())
		case field.Kind() == protoreflect.EnumKind:
			found = found || field.Enum().Values().ByNumber(value.Enum()) == nil
		}
		return !found
	})
	return found
}

// conclude turns a handler's error or panic into a status with a Problem.
func (s *service) conclude(method string, err *error) {
	if cause := recover(); cause != nil {
		s.log.Error("panic", zap.String("method", method), zap.Any("cause", cause), zap.Stack("stack"))
		*err = problem.New("parcaid has a bug: %v", cause).Hint("please report it, with the end of %s", s.Dir.Log())
	}
	if _, isStatus := status.FromError(*err); isStatus {
		return
	}
	if errors.Is(*err, context.Canceled) || errors.Is(*err, context.DeadlineExceeded) {
		*err = status.FromContextError(*err).Err()
		return
	}
	s.log.Info("failed", zap.String("method", method), zap.Error(*err))
	*err = statusOf(*err).Err()
}

func statusOf(err error) *status.Status {
	code := codes.FailedPrecondition
	if errors.As(err, &misuse{}) {
		code = codes.InvalidArgument
	}
	words := &parcaiv1.Problem{Message: termsafe.Line(oneLine(err)), Hint: termsafe.Line(problem.HintOf(err))}
	plain := status.New(code, words.GetMessage())
	if detailed, err := plain.WithDetails(words); err == nil {
		return detailed
	}
	return plain
}

// oneLine puts joined errors side by side. Any other line break is from a name, and gets escaped.
func oneLine(err error) string {
	var joined interface {
		error
		Unwrap() []error
	}
	if !errors.As(err, &joined) {
		return err.Error()
	}
	var causes, lines []string
	for _, cause := range joined.Unwrap() {
		causes, lines = append(causes, oneLine(cause)), append(lines, cause.Error())
	}
	return strings.Replace(err.Error(), strings.Join(lines, "\n"), strings.Join(causes, "; "), 1)
}

// untilStopping is the context of a call that would otherwise go on for ever.
func (s *service) untilStopping(call context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(call)
	release := context.AfterFunc(s.stopping, func() { cancel(session.ErrStopping) })
	return ctx, func() { release(); cancel(nil) }
}
