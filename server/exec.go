package server

import (
	"cmp"
	"context"
	"errors"
	"syscall"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/broker/hook"
	"github.com/parcai/parcai/server/internal/command"
)

// The exit codes that a shell would give, and the client's for a failure of parcai.
const (
	exitTimedOut   = 124
	exitFailed     = 125
	exitNotFound   = 127
	exitSignalBase = 128
)

const maxCommands = 512

func (s *service) Exec(stream parcaiv1.Parcai_ExecServer) error {
	defer s.calls.Add(-1)
	if s.calls.Add(1) > maxCommands {
		return problem.New("%d commands are running or waiting already", maxCommands).Hint("wait for one to end; `parcaictl session list` shows where they are")
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	request, err := s.requestOf(start)
	if err != nil {
		return err
	}
	call := newExecCall(stream, &s.Sessions.Inbox, start.GetCanPrompt() && !start.GetDryRun())
	defer call.close()
	request.Caller, request.Tell, request.Progress = call.party, call.tell, call.progress
	errorTail := call.connectOutput(&request.Command, start.GetMergeStderr())
	request.Shown = errorTail.has

	c, notices, err := s.Resolve(call.starting, request)
	call.relayPrompts()
	call.notify(notices...)
	s.tellNews(call)
	if start.GetDryRun() {
		return dryRun(call, c, err)
	}
	if err == nil {
		err = c.Start(call.starting)
		call.relayPrompts()
	}
	var exit *parcaiv1.Exit
	if err == nil {
		exit, err = runToEnd(call, c, errorTail)
	} else {
		exit, err = startFailure(call, err)
	}
	code := exitFailed
	if exit != nil {
		code = int(exit.GetCode())
	}
	// Before the exit is sent, so that the caller's next look at the log finds it.
	c.Record(code, exit.GetRefused())
	if err != nil {
		return err
	}
	return call.exit(exit)
}

func dryRun(call *execCall, c *command.Command, err error) error {
	if err != nil {
		return err
	}
	profile, notices, err := c.Preview()
	if err != nil {
		return err
	}
	call.notify(notices...)
	_ = call.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Profile{Profile: profileMessage(c.Target.Project, profile)}})
	return call.exit(&parcaiv1.Exit{})
}

func runToEnd(call *execCall, c *command.Command, errorTail *tail) (*parcaiv1.Exit, error) {
	defer c.Run.Abandon()
	call.begin(c.Run.Process, c.Run.Input())
	stopHook := func() {}
	if socket := c.Run.GuestSocket(); socket != nil {
		stopHook = hook.Serve(call.ctx, socket, c)
	}
	ended, lost := c.Wait(call.ctx)
	stopHook()
	result, err := c.Finish(ended, errorTail.kept)
	if lost != nil {
		return nil, lost
	}
	exit := exitMessage(ended.Exit, ended.TimedOut)
	exit.Cwd, exit.Staged, exit.Step = ended.Cwd, result.Staged, result.Step
	if result.Outcome != nil {
		exit.Outcome = outcomeMessage(*result.Outcome)
	}
	return exit, cmp.Or(context.Cause(call.ctx), err)
}

// tellNews passes on the daemon's own warning, or keeps it for the next command.
func (s *service) tellNews(call *execCall) {
	news := s.news.Swap(nil)
	if news == nil {
		return
	}
	if err := call.tell(*news); err != nil {
		s.news.CompareAndSwap(nil, news)
	}
}

// startFailure gives a program that cannot be run the exit code that a shell would.
func startFailure(call *execCall, err error) (*parcaiv1.Exit, error) {
	// If the start was cut short, the cause says more than the failure.
	err = cmp.Or(context.Cause(call.starting), err)
	if signalled := interruption(0); errors.As(err, &signalled) {
		return exitMessage(executor.Exit{Signal: syscall.Signal(signalled)}, false), nil
	}
	words, refused := command.Explain(err)
	exit := &parcaiv1.Exit{Refused: refused}
	switch {
	case refused, errors.Is(err, executor.ErrNotExecutable):
		exit.Code = command.ExitRefused
	case errors.Is(err, executor.ErrNotFound):
		exit.Code = exitNotFound
		words[0].Hint = cmp.Or(words[0].Hint, "if the host has it, --allow its folder; for a shell's syntax, use `parcaictl exec -c`")
	default:
		return nil, err
	}
	call.notify(words...)
	return exit, nil
}

func exitMessage(ended executor.Exit, timedOut bool) *parcaiv1.Exit {
	exit := &parcaiv1.Exit{Code: int32(ended.Code), TimedOut: timedOut}
	if ended.Signal != 0 {
		exit.Code, exit.Signal = exitSignalBase+int32(ended.Signal), signalName(ended.Signal)
	}
	if timedOut {
		exit.Code = exitTimedOut
	}
	return exit
}
