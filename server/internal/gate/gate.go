// Package gate decides how much scrutiny a command gets, and words it. It is pure:
// package command asks the model and the person.
package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/review"
)

// Declared is a caller's own assessment of its command. The values are stored in the log.
type Declared string

// The assessments.
const (
	Low    Declared = "low"
	Medium Declared = "medium"
	High   Declared = "high"
)

// Case is all that bears on one command.
type Case struct {
	Report   risk.Report
	Policy   policy.Policy
	Declared Declared
	Escalate bool
}

// Ruling is what a command needs before it may start.
type Ruling struct {
	Verdict risk.Verdict
	// Findings has the gravest first.
	Findings []risk.Finding
	// Denied says that no answer lets it run. The first finding says why.
	Denied bool
	// Model is the gate at which the model is asked, or "".
	Model review.Gate
	// Person says that one has to agree.
	Person bool
	// Firm says that --yes does not stand for that person.
	Firm bool
	// Save lists what a checkpoint has to cover.
	Save []string
}

// Rule applies the policy and the caller's own word to an analysis.
func Rule(c Case) Ruling {
	r := Ruling{Verdict: c.Report.Verdict, Findings: slices.Clone(c.Report.Findings), Save: c.Report.Targets, Firm: c.Escalate}
	declaredRisky := c.Declared == Medium || c.Declared == High
	allowed := c.Policy.Allowed && !c.Escalate && !declaredRisky
	if allowed {
		r.Verdict = min(r.Verdict, risk.Review)
		for i := range r.Findings {
			r.Findings[i].Verdict = min(r.Findings[i].Verdict, risk.Review)
		}
	}
	if declaredRisky {
		// It may know of damage that the analysis cannot see. On the host the whole project is saved anyway.
		if !c.Escalate {
			r.Save = []string{"/"}
		}
		r.add(risk.Finding{Verdict: risk.Review, Message: fmt.Sprintf("the caller rates this command's risk as %s", c.Declared)})
	}
	r.restrict(c)
	r.chooseJudges(c, allowed)
	return r
}

func (r *Ruling) chooseJudges(c Case, allowed bool) {
	r.Person = r.Verdict == risk.Ask
	model := c.Policy.Review
	// The user's rule stands for a yes to leaving the sandbox, and not to what the command destroys.
	standing := c.Policy.HostRule != "" && c.Declared != Medium
	switch {
	case c.Escalate:
		// The model judges damage, and not what masking or an administrator hides.
		r.Person = r.Person || !model.Enabled && !standing || c.Declared == High || c.Policy.EscalationNeedsPerson || c.Policy.Secrets
		r.Verdict = risk.Ask
		if !r.Person {
			r.Verdict = risk.Review
		}
		if !r.Person && (!standing || model.Forced) {
			r.Model = review.Escalation
		}
	case r.Verdict == risk.Review && model.Enabled && (model.Forced || !allowed):
		r.Model = review.Entry
	}
	r.Firm = r.Firm || model.Forced && r.Verdict != risk.Run
}

// restrict applies the gravest ask or deny rule that the command meets.
func (r *Ruling) restrict(c Case) {
	rule, found := c.Policy.Restriction(PolicyCommands(c.Report.Commands), c.Report.Complete)
	if !found {
		return
	}
	finding := risk.Finding{Verdict: risk.Ask, Message: fmt.Sprintf("%s asks before %q", rule.File, rule.Match)}
	switch {
	case rule.Doubtful:
		finding.Message = fmt.Sprintf("%s has rules about commands, and not all that this runs can be told beforehand", rule.File)
		finding.Hint = "name each program plainly"
	case rule.Deny:
		finding.Message, finding.Hint = fmt.Sprintf("%s denies %q", rule.File, rule.Match), `change "commands" in that file`
		if rule.Admin {
			finding.Hint = "ask this machine's administrator"
		}
		r.Denied, r.Verdict, r.Findings = true, risk.Ask, slices.Insert(r.Findings, 0, finding)
		return
	}
	r.Firm = r.Firm || rule.Admin
	r.add(finding)
}

func (r *Ruling) add(finding risk.Finding) {
	r.Verdict, r.Findings = max(r.Verdict, finding.Verdict), append(r.Findings, finding)
	slices.SortStableFunc(r.Findings, func(a, b risk.Finding) int { return cmp.Compare(b.Verdict, a.Verdict) })
}

// PolicyCommands is commands as the rules of a policy take them.
func PolicyCommands(commands []risk.Command) []policy.Command {
	converted := make([]policy.Command, len(commands))
	for i, command := range commands {
		converted[i] = policy.Command{Program: command.Program, Argv: command.Argv, Unsure: command.Unsure, Plain: command.Plain}
		// What a recipe leaves open would otherwise make every build a question for whoever has a rule.
		if command.Indirect {
			converted[i].Argv, converted[i].Unsure = command.Argv[:max(len(command.Argv)-command.Unsure, 1)], 0
		}
	}
	return converted
}
