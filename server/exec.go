package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

// The exit codes that a shell would give, and the client's for a failure of parcai.
const (
	exitTimedOut   = 124
	exitFailed     = 125
	exitRefused    = 126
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
	if err := checkStart(start); err != nil {
		return misuse{err}
	}
	t, err := s.resolve(start.GetTarget())
	if err != nil {
		return err
	}
	call := newExecCall(stream, s.inbox, start.GetCanPrompt() && !start.GetDryRun())
	defer call.close()
	c, notices, err := s.resolveCommand(call.starting, t, start, call.party)
	call.relayPrompts()
	call.notify(notices...)
	s.tellNews(call)
	if start.GetDryRun() {
		return s.dryRun(call, c, err)
	}
	if err != nil {
		// The log keeps these values out, although no policy has them.
		c.Input.Policy.Env = append(c.Input.Policy.Env, toStrings(start.GetFlags().GetEnv())...)
	}
	p := s.newPassage(s.sessions.Ensure(t.project, t.name), c)
	p.record.NotStarted = true
	var exit *parcaiv1.Exit
	if err = cmp.Or(err, c.unconfinable); err == nil {
		exit, err = s.runCommand(call, t, p, start)
	} else {
		// A caller can leave here only at the prompt for trust.
		p.record.Refused = call.starting.Err() != nil
		exit, err = startFailure(call, err)
	}
	p.record.Refused = p.record.Refused || exit.GetRefused()
	switch {
	case p.record.Refused:
		p.record.ExitCode, p.record.NotStarted = exitRefused, false
	case exit == nil:
		p.record.ExitCode = exitFailed
	default:
		p.record.ExitCode = int(exit.GetCode())
	}
	// Before the exit is sent, so that the caller's next look at the log finds it.
	p.conclude()
	if err != nil {
		return err
	}
	return call.exit(exit)
}

func (s *service) dryRun(call *execCall, c command, err error) error {
	if err != nil {
		return err
	}
	profile, notices, err := s.sessions.Preview(c.Request)
	if err != nil {
		return err
	}
	if c.unconfinable != nil {
		notices = append(notices, problem.Notice{Message: "this could not run here: " + c.unconfinable.Error()})
	}
	call.notify(notices...)
	_ = call.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Profile{Profile: profileMessage(c.Input.Project, profile)}})
	return call.exit(&parcaiv1.Exit{})
}

// startCommand takes a command through the gate, and starts it.
func startCommand(call *execCall, p *passage, request session.Request) (run *session.Run, err error) {
	var told []problem.Notice
	tellOnce := func(notice problem.Notice) error {
		if slices.Contains(told, notice) {
			return nil
		}
		told = append(told, notice)
		return sendNotice(call, notice)
	}
	p.tell = func(notice problem.Notice) { _ = tellOnce(notice) }
	if !p.command.interactive() {
		request.Gate = p.judge
	}
	defer call.relayPrompts()
	err = p.pass(call.starting, func() (err error) {
		var notices []problem.Notice
		progress := call.newProgress()
		run, notices, err = p.session.Start(call.starting, request, progress.report)
		progress.wait()
		p.sessions.Deliver(p.session.Project, p.session.Name, notices, tellOnce)
		if err != nil {
			// The host may change while someone is asked.
			request.Input = request.Input.ForOneCommand()
		}
		return err
	})
	return run, err
}

func (s *service) runCommand(call *execCall, t target, p *passage, start *parcaiv1.ExecStart) (*parcaiv1.Exit, error) {
	request, timeout := p.command.Request, p.command.timeout
	errorTail := call.connectOutput(&request.Command, start.GetMergeStderr())
	events := &noticeQueue{send: call.notify}
	defer events.close()
	request.Notify = events.add
	run, err := startCommand(call, p, request)
	if err != nil {
		return startFailure(call, err)
	}
	defer run.Abandon()
	p.record.NotStarted = false
	call.begin(run.Process)
	dismiss := func() {}
	if socket := run.GuestSocket(); socket != nil {
		dismiss = host{s, t, start, run, p.session}.serve(call.ctx, socket)
	}

	var timedOut atomic.Bool
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { timedOut.Store(true); run.Kill() }).Stop()
	}
	defer context.AfterFunc(call.ctx, run.Kill)()
	began := time.Now()
	ended, lost := run.Wait()
	dismiss()
	exit := exitMessage(ended, timedOut.Load())
	p.record.Duration, exit.Cwd = time.Since(began), run.TakeCwd()

	progress := call.newProgress()
	run.AtStake = gate.AtStake(p.ruling.Findings)
	result, notices, err := run.Finish(start.GetReportStaged(), progress.report)
	progress.wait()
	events.close()
	p.record.Hosts, p.record.Secrets, p.record.Checkpoint = result.Contacts.Hosts, result.Contacts.Secrets, run.Checkpoint
	if exit.GetTimedOut() {
		call.notify(problem.Notice{Message: fmt.Sprintf("the command was ended after %s", timeout), Hint: "give it a longer --timeout"})
	} else if exit.GetCode() != 0 && !start.GetInteractive() {
		if denial, found := run.Explain(errorTail.bytes()); found {
			call.notify(denial)
		}
	}
	if losses, found := gate.Losses(p.ruling.Findings, result.Survivors); found && run.Checkpoint != 0 && (start.GetReportStaged() || p.grave) {
		call.notify(losses)
	}
	s.sessions.Deliver(t.project, t.name, notices, func(notice problem.Notice) error { return sendNotice(call, notice) })
	if exit.Staged = result.Staged; result.Outcome != nil {
		exit.Outcome = outcomeMessage(*result.Outcome)
		recordSteps(p.session, request.Input.Policy.Mode.String(), *result.Outcome)
	}
	if lost != nil {
		return nil, problem.New("the sandbox ended under the command: %w", lost).Hint("its changes are kept, and the next command starts a new sandbox")
	}
	return exit, cmp.Or(context.Cause(call.ctx), err)
}

// tellNews passes on the daemon's own warning, or keeps it for the next command.
func (s *service) tellNews(call *execCall) {
	news := s.news.Swap(nil)
	if news == nil {
		return
	}
	if err := sendNotice(call, *news); err != nil {
		s.news.CompareAndSwap(nil, news)
	}
}

// sendNotice fails if the client has left.
func sendNotice(call *execCall, notice problem.Notice) error {
	if err := call.ctx.Err(); err != nil {
		return err
	}
	return call.send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Notice{Notice: noticeMessage(notice)}})
}

// startFailure gives a program that cannot be run the exit code that a shell would.
func startFailure(call *execCall, err error) (*parcaiv1.Exit, error) {
	// If the start was cut short, the cause says more than the failure.
	err = cmp.Or(context.Cause(call.starting), err)
	if signalled := interruption(0); errors.As(err, &signalled) {
		return signalled.exit(), nil
	}
	if words, refused := isRefusal(err); refused {
		call.notify(words...)
		return &parcaiv1.Exit{Code: exitRefused, Refused: true}, nil
	}
	notice, exit := noticeOf(err), &parcaiv1.Exit{}
	switch {
	case errors.Is(err, executor.ErrNotFound):
		exit.Code = exitNotFound
		notice.Hint = cmp.Or(notice.Hint, "if the host has it, --allow its folder; for a shell's syntax, use `parcaictl exec -c`")
	case errors.Is(err, executor.ErrNotExecutable):
		exit.Code = exitRefused
	default:
		return nil, err
	}
	call.notify(notice)
	return exit, nil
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
