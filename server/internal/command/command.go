// Package command is one command's way through the daemon: Resolve, Prepare, Judge, Start
// and Finish. This file has them in that order. It knows no gRPC.
package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

// Runner is what all of a daemon's commands share.
type Runner struct {
	Dir statedir.Dir
	// Homes is the daemon's home and the user's in the account database.
	Homes    []string
	Store    *store.Store
	Sessions *session.Manager
}

// Command is a request under its policy. Call Start, Wait and Finish, and Record in any case.
type Command struct {
	Request
	// Run is set by Start.
	Run *session.Run

	runner  *Runner
	session *session.Session
	// text is the command as a person would type it.
	text  string
	agent *session.Agent
	// unconfinable says why no backend can run it.
	unconfinable error
	// alsoSecret is kept out of the log and from the model, besides what the session masks.
	alsoSecret []secrets.Secret
	gate       judgement
	record     store.CommandRecord
	// told has the notices that are shown only once.
	told      []problem.Notice
	stopRelay func()
}

// Resolve gives a request its policy and its backend. A command that comes with an error is only good for Record.
func (r *Runner) Resolve(ctx context.Context, request Request) (*Command, []problem.Notice, error) {
	c := &Command{Request: request, runner: r, record: store.CommandRecord{NotStarted: true}}
	c.HostCwd, c.text = c.Target.Cwd, quoted(c.Command.Argv)
	if c.Script != nil {
		c.text = *c.Script
	}
	c.text = cmp.Or(c.text, "shell")
	c.Idle = c.IsAgent || c.interactive()
	if c.IsAgent {
		c.Turn = cmp.Or(c.Turn, rand.Text()) // Until the agent tells of a prompt, if it ever does.
	}

	resolved, notices, err := c.resolvePolicy(ctx)
	if err == nil {
		resolved.Backend, c.unconfinable = r.Sessions.ChooseBackend(resolved)
	}
	if c.Escalate {
		c.unconfinable = nil
	}
	c.Input = r.PlanInput(c.Target, resolved, c.Environ)
	if c.IsAgent && c.agent == nil && err == nil {
		notices = append(notices, c.withoutPreset()...)
	}
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		// The log keeps these values out, although no policy has them.
		c.Input.Policy.Env = slices.Concat(c.Input.Policy.Env, c.Flags.Env)
		// A caller can leave here only at the prompt for trust.
		c.record.Refused = ctx.Err() != nil
	}
	return c, notices, err
}

// Start prepares the command, judges it and starts it, all under one hold of the session's lock.
func (c *Command) Start(ctx context.Context) error {
	if c.unconfinable != nil {
		return c.unconfinable
	}
	return c.attempt(ctx, func(at *session.Attempt) (err error) {
		if err := at.Prepare(c.Request.Request); err != nil {
			return err
		}
		if !c.interactive() {
			if err := c.judge(at); err != nil {
				return err
			}
		}
		at.Agree(c.agreedPushes(at))
		at.AgreeToRequests(c.agreedRequests(at))
		c.Run, err = at.Start(c.agent)
		return err
	})
}

// attempt is the one retry loop. Nobody is asked under the session's lock, so after each answer
// the steps begin again: a command starts only if it still means what was agreed to.
func (c *Command) attempt(ctx context.Context, steps func(*session.Attempt) error) error {
	const maxAnswers, maxStale = 4, 4
	c.openSession()
	for answers, stale := 0, 0; answers < maxAnswers; {
		notices, err := c.attemptOnce(ctx, steps)
		c.deliver(notices, c.tellOnce)
		switch {
		case errors.As(err, &session.Stale{}) && stale < maxStale:
			stale++
		case errors.Is(err, errHeld):
			answers++
			if err := c.ask(ctx); err != nil {
				// Anything but a yes is a no, also when the caller has left and hears of none.
				c.record.Refused = true
				return err
			}
		default:
			return err
		}
		// The host may have changed, so what was looked up is forgotten.
		c.Input = c.Input.ForOneCommand()
	}
	return refusal{{Message: "refused: what this command would destroy changed each time that it was approved", Hint: "stop what is changing those files, or name them"}}
}

func (c *Command) attemptOnce(ctx context.Context, steps func(*session.Attempt) error) ([]problem.Notice, error) {
	report, done := c.progress()
	defer done()
	return c.session.Attempt(ctx, report, steps)
}

// judge analyses the prepared command, and saves what one that may start could destroy outside the clone.
// It returns errHeld if the model or a person has to be asked first.
func (c *Command) judge(at *session.Attempt) error {
	g, report := &c.gate, risk.Analyze(c.in(at.Request))
	g.ruling, g.found = c.rule(report), report.Commands
	g.judged = true
	if g.ruling.Verdict == risk.Run {
		return nil
	}
	g.circumstances = gate.Circumstances{Escalate: c.Escalate, Masking: c.Input.Policy.Secrets, Setting: c.setting(at.Dir)}
	if g.ruling.Denied {
		return refusal(gate.Refusal(gate.Describe(g.ruling, g.circumstances), inbox.Answer{}))
	}
	g.meaning = meaningOf(c, c.in(at.Request), report) + fmt.Sprint(c.Input.Policy.Sockets)
	cleared := g.cleared == g.meaning || !g.ruling.Person && g.ruling.Model == ""
	scope, unsaved := at.Scope(g.ruling.Save)
	g.grave = len(scope.Real) > 0 || slices.ContainsFunc(report.Commands, func(found risk.Command) bool { return found.Program == "git" })
	waived := g.cleared == g.meaning && g.waived
	g.circumstances.Real = scope.Real
	if cleared && (unsaved == nil || waived) {
		unsaved = at.Save(scope, c.Label)
		if unsaved == nil || waived {
			if c.Input.Policy.HostRule != "" {
				c.record.AnsweredBy = cmp.Or(c.record.AnsweredBy, byRule)
			}
			return nil
		}
		g.circumstances.Real = nil
	}
	g.noRoom = problem.IsNoSpace(unsaved)
	if unsaved != nil {
		g.circumstances.Unsaved, g.ruling.Person, g.ruling.Verdict = unsaved.Error(), true, risk.Ask
	}
	if g.ruling.Model != "" {
		g.question = questionOf(c, at.Request, g.ruling)
	}
	g.leased, g.drops = c.leasePushes(at)
	g.circumstances.Setting = slices.Concat(g.drops, g.circumstances.Setting)
	return errHeld
}

// Ended is how a command's process ended.
type Ended struct {
	executor.Exit
	TimedOut bool
	// Cwd is the folder in which a script ended, if that was asked.
	Cwd []byte
}

// Wait waits for the process, which the timeout and the end of ctx kill. Finish must follow.
func (c *Command) Wait(ctx context.Context) (Ended, error) {
	var timedOut atomic.Bool
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { timedOut.Store(true); c.Run.Kill() }).Stop()
	}
	defer context.AfterFunc(ctx, c.Run.Kill)()
	began := time.Now()
	c.stopRelay = c.relayEvents()
	exit, err := c.Run.Wait()
	c.record.Duration = time.Since(began)
	if err != nil {
		err = problem.New("the sandbox ended under the command: %w", err).Hint("its changes are kept, and the next command starts a new sandbox")
	}
	return Ended{Exit: exit, TimedOut: timedOut.Load(), Cwd: c.Run.TakeCwd()}, err
}

// Finish settles the command's changes, and explains a failure from the end of its error output.
func (c *Command) Finish(ended Ended, errorTail []byte) (session.Result, error) {
	findings := c.gate.ruling.Findings
	c.Run.AtStake = gate.AtStake(findings)
	report, done := c.progress()
	defer done() // Also after a panic.
	result, notices, err := c.Run.Finish(c.ReportStaged, report)
	done()
	c.stopRelay()
	c.record.Hosts, c.record.Secrets, c.record.Step = result.Contacts.Hosts, result.Contacts.Secrets, result.Step
	if ended.TimedOut {
		c.tell(problem.Notice{Message: fmt.Sprintf("the command was ended after %s", c.Timeout), Hint: "give it a longer --timeout"})
	} else if ended.Exit != (executor.Exit{}) && !c.interactive() {
		if denial, found := c.Run.Explain(errorTail); found {
			c.tell(denial)
		}
	}
	if losses, found := gate.Losses(findings, result.Survivors); found && result.Step != 0 && (c.ReportStaged || c.gate.grave) {
		c.tell(losses)
	}
	c.deliver(notices, c.Tell)
	if result.Outcome != nil {
		c.session.Trail.RecordSteps(c.Input.Policy.Mode.String(), *result.Outcome)
	}
	return result, err
}

// ExitRefused is the exit code of a command that was refused.
const ExitRefused = 126

// Record writes the command to the log, however it ended.
func (c *Command) Record(exitCode int, refused bool) {
	c.openSession()
	record := c.record
	record.ExitCode, record.NotStarted = exitCode, record.NotStarted && c.Run == nil
	if refused || record.Refused {
		record.Refused, record.ExitCode, record.NotStarted = true, ExitRefused, false
	}
	record.Command, record.Cwd, record.Escalated = c.redactedText(), cmp.Or(c.Cwd, c.HostCwd), c.Escalate
	record.Risk, record.Intent = string(c.Declared), c.redact(c.Intent)
	if c.gate.judged {
		record.Verdict = c.gate.ruling.Verdict.String()
	}
	if c.gate.ruling.Verdict != risk.Run {
		record.Checkpoint = record.Step
	}
	for _, finding := range c.gate.ruling.Findings {
		record.Findings = append(record.Findings, c.redact(finding.Message))
	}
	c.session.Trail.Record(store.Entry{Command: &record})
}

// openSession is not part of Resolve, since a dry run leaves no session behind.
func (c *Command) openSession() {
	if c.session == nil {
		c.session = c.runner.Sessions.Ensure(c.Target.Project, c.Target.Session)
		c.Label = c.redactedText()
	}
}
