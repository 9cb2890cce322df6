package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/review"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

// errHeld stops a start until the model or a person has answered.
var errHeld = errors.New("the command is held at the gate")

// refusal is the gate's no, in the words for the caller.
type refusal []problem.Notice

func (r refusal) Error() string { return r[0].Message }

// passage is one command's way through the gate. Nobody is asked in the session's
// turn, so after each answer the command is analysed again: it starts only if it
// still means what was agreed to.
type passage struct {
	sessions *session.Manager
	session  *session.Session
	command  command
	tell     func(problem.Notice)
	record   store.CommandRecord

	// judged says that there has been an analysis.
	judged bool
	// These are from the last analysis. meaning is a digest of what an answer is about.
	ruling        gate.Ruling
	circumstances gate.Circumstances
	question      review.Question
	found         []risk.Command
	meaning       string
	// grave says that what is lost is worth a word even to a script: the files are real, or git names none of them.
	grave bool
	// noRoom says that a full disk is why there is no checkpoint.
	noRoom bool

	// cleared is the meaning that may start, and waived says that it may without a whole checkpoint.
	cleared string
	waived  bool
}

func (s *service) newPassage(in *session.Session, c command) *passage {
	c.known = in.KnownSecrets
	c.Label = c.redact(c.Label)
	return &passage{sessions: s.sessions, session: in, command: c}
}

// pass calls start, which has to call judge, until that lets the command go or it is refused.
func (p *passage) pass(ctx context.Context, start func() error) error {
	const rounds = 4
	for range rounds {
		if err := start(); !errors.Is(err, errHeld) {
			return err
		}
		if err := p.decide(ctx); err != nil {
			// Anything but a yes is a no, also when the caller has left and hears of none.
			p.record.Refused = true
			return err
		}
	}
	return refusal{{Message: "refused: what this command would destroy changed each time that it was approved", Hint: "stop what is changing those files, or name them"}}
}

func (p *passage) judge(scene *session.Scene) error {
	c := p.command
	report := risk.Analyze(c.in(scene.Request))
	p.ruling, p.judged = c.rule(report), true
	if p.ruling.Verdict == risk.Run {
		return nil
	}
	p.circumstances = gate.Circumstances{Escalate: c.Escalate, Masking: c.Input.Policy.Secrets, Setting: c.setting(scene.Dir)}
	if p.ruling.Denied {
		return refusal(gate.Refusal(gate.Describe(p.ruling, p.circumstances), ""))
	}
	p.meaning = meaningOf(c, scene.Request, report)
	cleared := p.cleared == p.meaning || !p.ruling.Person && p.ruling.Model == ""
	scope, unsaved := scene.Scope(p.ruling.Save)
	p.grave = len(scope.Real) > 0 || slices.ContainsFunc(report.Commands, func(found risk.Command) bool { return found.Program == "git" })
	waived := p.cleared == p.meaning && p.waived
	if p.circumstances.Real = scope.Real; cleared && (unsaved == nil || waived) {
		if unsaved = scene.Save(scope, c.Label); unsaved == nil || waived {
			return nil
		}
		p.circumstances.Real = nil
	}
	if p.noRoom = problem.IsNoSpace(unsaved); unsaved != nil {
		p.circumstances.Unsaved, p.ruling.Person, p.ruling.Verdict = unsaved.Error(), true, risk.Ask
	}
	if p.ruling.Model != "" {
		p.question, p.found = questionOf(c, scene.Request, p.ruling), report.Commands
	}
	return errHeld
}

func meaningOf(c command, at risk.Request, report risk.Report) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q %q %t %t %q", c.text, c.Shell, at.Dir, report.Expansion, at.Real, at.NoNetwork, c.Escalate, c.declared)
	for _, found := range report.Commands {
		fmt.Fprintf(digest, "%q", found.Argv)
	}
	with := c.Input.Policy
	fmt.Fprint(digest, with.Mode, with.Allowlists, with.Blocklists, with.AskHosts)
	if c.Escalate {
		// A shell changes these by itself.
		fmt.Fprintf(digest, "%q", slices.Sorted(slices.Values(plan.MergeEnv(at.Env, []string{"_=", "OLDPWD=", "SHLVL="}))))
	}
	return string(digest.Sum(nil))
}

// decide asks the model, and a person unless that is enough.
func (p *passage) decide(ctx context.Context) error {
	c, given := p.command, ""
	if p.ruling.Model != "" {
		answer := p.askModel(ctx)
		if p.circumstances.Review = &answer; answer.Result != review.Safe {
			p.ruling.Person = true
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !p.ruling.Person && !c.Escalate:
		p.cleared, p.waived = p.meaning, false
		return nil
	case !p.ruling.Person:
		given = inbox.ByModel
	case c.yes && !p.ruling.Firm:
		given = inbox.ByFlag
	case c.yes:
		p.tell(problem.Notice{Message: "--yes does not answer for an escalation, or where the administrator's file has a say"})
	}
	told := gate.Describe(p.ruling, p.circumstances)
	prompt := inbox.Prompt{
		Kind: inbox.Command, Title: told.Title, Details: told.Details, Command: c.text,
		Question: "Run it in the sandbox?", Remember: "this exact command", Patience: min(cmp.Or(c.timeout, inbox.Patience), inbox.Patience),
	}
	if c.Escalate {
		prompt.Kind, prompt.Question = inbox.Escalation, "Run it on the host, unconfined?"
	}
	if c.Caller == nil {
		prompt.Opened = func(id string) {
			p.tell(problem.Notice{Message: "waiting for an answer in `parcaictl watch`, to prompt " + id})
		}
	}
	unsaved := p.circumstances.Unsaved != ""
	answer, err := p.session.Approve(ctx, session.Approval{
		Prompt: prompt, Key: fmt.Sprint(p.meaning, unsaved), Subject: c.redactedText(), Title: c.redact(told.Title), Callers: []*inbox.Party{c.Caller}, Given: given,
	})
	if err != nil {
		return err
	}
	if p.record.AnsweredBy = answer.By; !answer.Yes {
		words := gate.Refusal(told, answer.By)
		if p.noRoom {
			words = append(words, problem.Notice{Message: "the disk has no room for a checkpoint", Hint: problem.FreeSpace})
		}
		return refusal(words)
	}
	if given != "" {
		for _, notice := range told.Notices("approved by " + given + ": ") {
			p.tell(notice)
		}
	}
	p.cleared, p.waived = p.meaning, unsaved
	return nil
}

// conclude records the command, however it ended.
func (p *passage) conclude() {
	c, record := p.command, p.record
	record.Command, record.Cwd, record.Escalated = c.redactedText(), cmp.Or(c.Cwd, c.HostCwd), c.Escalate
	record.Risk, record.Intent = string(c.declared), c.redact(c.intent)
	if p.judged {
		record.Verdict = p.ruling.Verdict.String()
	}
	for _, finding := range p.ruling.Findings {
		record.Findings = append(record.Findings, c.redact(finding.Message))
	}
	p.session.Record(store.Entry{Command: &record})
}

// isRefusal reports whether a failure to start is a no, and gives its words.
func isRefusal(err error) ([]problem.Notice, bool) {
	var words refusal
	switch {
	case errors.As(err, &words):
		return words, true
	case errors.Is(err, session.ErrRefused):
		return []problem.Notice{noticeOf(err)}, true
	case errors.Is(err, policy.ErrForbidden):
		return []problem.Notice{{Message: "refused: " + err.Error(), Hint: problem.HintOf(err)}}, true
	}
	return nil, false
}
