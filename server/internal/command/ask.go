package command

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
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/review"
	"github.com/parcai/parcai/server/internal/session"
)

// judgement is what the gate has made of a command so far.
type judgement struct {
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
	// leased has the pushes that may drop something, as the latest prompt showed them, by their place in found.
	leased map[int]push.Consent
	// drops is the prompt's words for those.
	drops []string
	// answer is the latest to a prompt about it.
	answer inbox.Answer
}

// errHeld stops a start until the model or a person has answered.
var errHeld = errors.New("the command is held at the gate")

// refusal is the gate's no, in the words for the caller.
type refusal []problem.Notice

func (r refusal) Error() string { return r[0].Message }

func meaningOf(c *Command, at risk.Request, report risk.Report) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q %q %t %t %q", c.text, c.Shell, at.Dir, report.Expansion, at.Real, at.NoNetwork, c.Escalate, c.Declared)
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

// Consequence stands for what a caller's own dialog tells a person of a ruling. It is "" if no such yes can count.
func (c *Command) Consequence(ruling gate.Ruling) string {
	if !ruling.Person || ruling.Denied || ruling.Model != "" || c.Escalate || len(ruling.Findings) == 0 {
		return ""
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %t", c.Target.Project, cmp.Or(c.Cwd, c.Target.Cwd), c.Input.Policy.NoNetwork)
	for _, finding := range ruling.Findings {
		fmt.Fprintf(digest, "%q", finding.Message)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// exact is what a late yes is bound to besides the meaning. It leaves out the counts of files, which drift.
func (g *judgement) exact() string {
	exact := fmt.Sprintf("%q", g.drops)
	for _, finding := range g.ruling.Findings {
		exact += fmt.Sprintf(" %s %q", finding.Verdict, finding.Message)
	}
	if answer := g.circumstances.Review; answer != nil {
		exact += fmt.Sprint(" review: ", answer.Result)
	}
	return exact
}

// ask asks the model, and a person unless that is enough.
func (c *Command) ask(ctx context.Context) error {
	g, given := &c.gate, ""
	if g.ruling.Model != "" {
		answer := c.askModel(ctx)
		g.circumstances.Review = &answer
		if answer.Result != review.Safe {
			g.ruling.Person = true
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !g.ruling.Person && !c.Escalate:
		g.cleared, g.waived = g.meaning, false
		return nil
	case !g.ruling.Person:
		given = inbox.ByModel
	// A dialog tells of the findings, and of nothing that turns up later.
	case c.Agreed != "" && c.Agreed == c.Consequence(g.ruling) && g.circumstances.Unsaved == "":
		given = inbox.ByDialog
	case c.Yes && !g.ruling.Firm:
		given = inbox.ByFlag
	case c.Yes:
		c.tell(problem.Notice{Message: "--yes does not answer for an escalation, or where the administrator's file has a say"})
	}
	return c.askPerson(ctx, given)
}

// askPerson opens the prompt, or records the answer that was given in its place.
func (c *Command) askPerson(ctx context.Context, given string) error {
	g := &c.gate
	told := gate.Describe(g.ruling, g.circumstances)
	if sawNoLease(given) && len(g.leased) > 0 {
		told.Details = slices.Insert(told.Details, 0, told.Title)
		told.Title = "the command may start, but a push that deletes a ref or drops a commit needs a yes of its own"
	}
	prompt := inbox.Prompt{
		Kind: inbox.Command, Title: told.Title, Details: told.Details, Command: c.text, Exact: g.exact(),
		Question: "Run it in the sandbox?", Remember: "this exact command", Patience: min(cmp.Or(c.Timeout, inbox.Patience), inbox.Patience),
	}
	if c.Escalate {
		prompt.Kind, prompt.Question = inbox.Escalation, "Run it on the host, unconfined?"
	}
	if c.Caller == nil {
		prompt.Opened = func(id string) {
			c.tell(problem.Notice{Message: "waiting for an answer in `parcaictl watch`, to prompt " + id})
		}
	}
	unsaved := g.circumstances.Unsaved != ""
	answer, err := c.session.Trail.Approve(ctx, session.Approval{
		Prompt: prompt, Key: fmt.Sprint(g.meaning, unsaved, g.leased), Subject: c.redactedText(), Title: c.redact(told.Title), Callers: []*inbox.Party{c.Caller}, Given: given,
	})
	if err != nil {
		return err
	}
	g.answer, c.record.AnsweredBy = answer, answer.By
	if !answer.Yes {
		words := gate.Refusal(told, answer)
		if g.noRoom {
			words = append(words, problem.Notice{Message: "the disk has no room for a checkpoint", Hint: problem.FreeSpace})
		}
		return refusal(words)
	}
	if given != "" && given != inbox.ByDialog {
		for _, notice := range told.Notices("approved by " + given + ": ") {
			c.tell(notice)
		}
	}
	g.cleared, g.waived = g.meaning, unsaved
	return nil
}

// Explain gives the words for a failure to start, and reports whether it is a no.
func Explain(err error) (notices []problem.Notice, refused bool) {
	var words refusal
	switch {
	case errors.As(err, &words):
		return words, true
	case errors.Is(err, policy.ErrForbidden):
		return []problem.Notice{{Message: "refused: " + err.Error(), Hint: problem.HintOf(err)}}, true
	}
	return []problem.Notice{{Message: err.Error(), Hint: problem.HintOf(err)}}, errors.Is(err, session.ErrRefused)
}
