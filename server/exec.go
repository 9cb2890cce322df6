package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// The exit codes that a shell would give.
const (
	exitTimedOut   = 124
	exitRefused    = 126
	exitNotFound   = 127
	exitSignalBase = 128
)

func (s *service) Exec(stream parcaiv1.Parcai_ExecServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	if err := checkStart(start); err != nil {
		return misuse{err}
	}
	t, err := s.resolve(start.GetTarget())
	if err != nil {
		return err
	}
	call := newExecCall(stream, start.GetCanPrompt())
	defer call.close()
	resolved, err := s.resolvePolicy(call, t, start)
	if err != nil {
		return err
	}
	request := s.commandRequest(t, resolved, start)
	if !start.GetDryRun() {
		return runCommand(call, s.sessions.Ensure(t.project, t.name), request, start)
	}
	profile, notices, err := s.sessions.Preview(request)
	if err != nil {
		return err
	}
	call.notify(notices...)
	_ = call.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Profile{Profile: profileMessage(t.project, profile)}})
	return call.exit(&parcaiv1.Exit{})
}

func checkStart(start *parcaiv1.ExecStart) error {
	if start == nil {
		return problem.New("the first message must be `start`")
	}
	forms := 0
	for _, given := range []bool{len(start.GetArgv()) > 0, start.Script != nil, start.GetInteractive()} {
		if given {
			forms++
		}
	}
	if forms != 1 {
		return problem.New("give exactly one of `argv`, `script` and `interactive`")
	}
	if hasNUL(toStrings(start.GetArgv()), toStrings(start.GetEnviron()), toStrings(start.GetFlags().GetEnv()), []string{string(start.GetScript())}) {
		return problem.New("an argument or variable holds a NUL byte, which no program can be given")
	}
	return nil
}

// resolvePolicy asks for trust if the project needs it and someone can answer.
func (s *service) resolvePolicy(call *execCall, t target, start *parcaiv1.ExecStart) (policy.Policy, error) {
	layers, err := s.loadLayers(t)
	if err != nil {
		return policy.Policy{}, err
	}
	grants, flags := layers.Grants(), flagsOf(start.GetFlags())
	flags.Secrets = flags.Secrets || s.isMasking(t)
	trusted, err := s.isTrusted(t, grants)
	if err != nil {
		return policy.Policy{}, err
	}
	resolved, err := layers.Resolve(flags, trusted)
	if err != nil || !resolved.AwaitsTrust {
		return resolved, err
	}
	prompt := &parcaiv1.Prompt{
		Title:   termsafe.Line(grants.File) + " asks for more than a sandbox has by default:",
		Details: each(grants.Lines, termsafe.Line), Question: "Trust it until it changes?",
	}
	if start.GetDryRun() || !call.ask(prompt) {
		call.notify(problem.Notice{
			Message: fmt.Sprintf("%s is not trusted, so these do not hold: %s", grants.File, strings.Join(grants.Lines, "; ")),
			Hint:    "run `parcaictl trust` to accept them",
		})
		return resolved, call.ctx.Err()
	}
	if err := s.store.SetTrusted(t.project, grants.Digest); err != nil {
		return policy.Policy{}, err
	}
	return layers.Resolve(flags, true)
}

func (s *service) commandRequest(t target, resolved policy.Policy, start *parcaiv1.ExecStart) session.Request {
	request := session.Request{
		Input: s.planInput(t, resolved, toStrings(start.GetEnviron())), Shell: string(start.GetShell()), HostCwd: t.cwd,
		Command: executor.Command{Argv: toStrings(start.GetArgv()), Umask: 0o022},
	}
	if start.Script != nil {
		request.Script = new(string(start.GetScript()))
	}
	if start.Umask != nil {
		request.Command.Umask = int(start.GetUmask() & 0o777)
	}
	if cwd := start.GetCwd(); len(cwd) > 0 {
		request.Cwd = t.abs(string(cwd))
	}
	if size := start.GetTerminal(); size != nil {
		request.Command.Terminal = new(sizeOf(size))
	}
	request.Label = cmp.Or(strings.Join(request.Command.Argv, " "), string(start.GetScript()), "shell")
	return request
}

func sizeOf(size *parcaiv1.TerminalSize) executor.Size {
	return executor.Size{Rows: uint16(min(size.GetRows(), math.MaxUint16)), Columns: uint16(min(size.GetColumns(), math.MaxUint16))}
}

func runCommand(call *execCall, in *session.Session, request session.Request, start *parcaiv1.ExecStart) error {
	errorTail := call.connectOutput(&request.Command, start.GetMergeStderr())
	events := &noticeQueue{send: call.notify}
	defer events.close()
	request.Notify = events.add
	progress := call.newProgress()
	run, notices, err := in.Start(call.ctx, request, progress.report)
	progress.wait()
	call.notify(notices...)
	if err != nil {
		return startFailure(call, err)
	}
	call.begin(run.Process)

	var timedOut atomic.Bool
	timeout := time.Duration(min(start.GetTimeoutMs(), math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { timedOut.Store(true); run.Kill() }).Stop()
	}
	defer context.AfterFunc(call.ctx, run.Kill)()
	ended, lost := run.Wait()
	exit := exitMessage(ended, timedOut.Load())

	progress = call.newProgress()
	result, notices, err := run.Finish(start.GetReportStaged(), progress.report)
	progress.wait()
	events.close()
	if exit.GetTimedOut() {
		call.notify(problem.Notice{Message: fmt.Sprintf("the command was ended after %s", timeout), Hint: "give it a longer --timeout"})
	} else if exit.GetCode() != 0 && !start.GetInteractive() {
		if denial, found := run.Explain(errorTail.bytes()); found {
			call.notify(denial)
		}
	}
	call.notify(notices...)
	if lost != nil {
		return problem.New("the sandbox ended under the command: %w", lost).Hint("its changes are kept, and the next command starts a new sandbox")
	}
	if err := cmp.Or(context.Cause(call.ctx), err); err != nil {
		return err
	}
	if exit.Staged = result.Staged; result.Outcome != nil {
		exit.Outcome = outcomeMessage(*result.Outcome)
	}
	return call.exit(exit)
}

// startFailure gives a program that cannot be run the exit code that a shell would.
func startFailure(call *execCall, err error) error {
	notice, exit := problem.Notice{Message: err.Error(), Hint: problem.HintOf(err)}, &parcaiv1.Exit{}
	switch {
	case errors.Is(err, executor.ErrNotFound):
		exit.Code = exitNotFound
		notice.Hint = cmp.Or(notice.Hint, "if the host has it, --allow its folder; for a shell's syntax, use -c")
	case errors.Is(err, executor.ErrNotExecutable), errors.Is(err, session.ErrRefused):
		exit.Code = exitRefused
	default:
		return err
	}
	call.notify(notice)
	return call.exit(exit)
}

func exitMessage(ended executor.Exit, timedOut bool) *parcaiv1.Exit {
	exit := &parcaiv1.Exit{Code: int32(ended.Code), TimedOut: timedOut}
	if ended.Signal != 0 {
		exit.Code, exit.Signal = exitSignalBase+int32(ended.Signal), strings.TrimPrefix(unix.SignalName(ended.Signal), "SIG")
	}
	if timedOut {
		exit.Code = exitTimedOut
	}
	return exit
}
