package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// commandEvent ends with the command, so that its text cannot pass for a field.
func commandEvent(command *parcaiv1.CommandRecord) string {
	facts := []string{cmp.Or(verdictWord(command.GetVerdict()), "not judged"), "refused"}
	switch {
	case command.GetRefused():
	case command.GetByAgent():
		facts[1] = "run by the agent"
	default:
		facts[1] = fmt.Sprintf("exit %d in %s", command.GetExitCode(), time.Duration(command.GetDurationMs())*time.Millisecond)
	}
	if command.GetEscalated() {
		facts = append(facts, "escalated")
	}
	for _, review := range command.GetReviews() {
		facts = append(facts, review.GetGate()+" review "+review.GetResult())
	}
	if by := command.GetAnsweredBy(); by != "" {
		facts = append(facts, "answered by "+by)
	}
	if step := command.GetCheckpoint(); step != 0 {
		facts = append(facts, fmt.Sprint("checkpoint ", step))
	}
	if hosts := command.GetHosts(); len(hosts) > 0 {
		facts = append(facts, "reached "+strings.Join(hosts, " "))
	}
	if secrets := command.GetSecrets(); len(secrets) > 0 {
		facts = append(facts, "sent "+strings.Join(secrets, " "))
	}
	return "command  (" + strings.Join(facts, ", ") + ")  " + command.GetCommand()
}

func approvalEvent(approval *parcaiv1.ApprovalRecord) string {
	facts := promptWord(approval.GetKind()) + ", by " + approval.GetBy()
	if approval.GetRemembered() {
		facts += ", remembered"
	}
	return fmt.Sprintf("%-7s  (%s)  %s", answerWord(approval.GetApproved()), facts, approval.GetSubject())
}

func stepEvent(step *parcaiv1.StepRecord) string {
	return strings.TrimSpace(fmt.Sprintf("%-7s  (step %d, %s)  %s", step.GetAction(), step.GetStep(), Count(step.GetCount(), "path"), step.GetLabel()))
}

func commandJSON(command *parcaiv1.CommandRecord) Object {
	reviews := each(command.GetReviews(), func(review *parcaiv1.ModelReview) Object {
		return Object{"gate": review.GetGate(), "result": review.GetResult(), "reason": review.GetReason(), "model": review.GetModel()}
	})
	risk := ""
	if command.GetRisk() != parcaiv1.Risk_RISK_UNSPECIFIED {
		risk = word(command.GetRisk(), "RISK_")
	}
	return Object{
		"kind": "command", "command": command.GetCommand(), "verdict": verdictWord(command.GetVerdict()),
		"findings": each(command.GetFindings(), text), "reviews": reviews, "answered_by": command.GetAnsweredBy(),
		"refused": command.GetRefused(), "escalated": command.GetEscalated(), "exit_code": command.GetExitCode(),
		"duration_ms": command.GetDurationMs(), "hosts": each(command.GetHosts(), text), "secrets": each(command.GetSecrets(), text),
		"checkpoint": command.GetCheckpoint(), "risk": risk, "intent": command.GetIntent(), "by_agent": command.GetByAgent(),
	}.With("cwd", command.GetCwd())
}

func approvalJSON(approval *parcaiv1.ApprovalRecord) Object {
	return Object{
		"kind": "approval", "prompt_kind": promptWord(approval.GetKind()), "subject": approval.GetSubject(), "title": approval.GetTitle(),
		"approved": approval.GetApproved(), "remembered": approval.GetRemembered(), "by": approval.GetBy(), "pid": approval.GetPid(),
	}
}

func stepRecordJSON(step *parcaiv1.StepRecord) Object {
	return Object{"kind": "step", "action": step.GetAction(), "step": step.GetStep(), "count": step.GetCount(), "label": step.GetLabel()}
}

// Report is the summary of a period.
func Report(report *parcaiv1.ReportResponse, withProjects bool) string {
	if report.GetLastUnixMs() == 0 {
		return "Nothing is recorded in this period.\n"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "From %s to %s\n\n", localTime(report.GetFirstUnixMs()), localTime(report.GetLastUnixMs()))
	out.WriteString(table([][]string{
		{"Commands", fmt.Sprintf("%d: %d run, %d review, %d ask", report.GetCommands(), report.GetRun(), report.GetReview(), report.GetAsk()) + shells(report)},
		{"Outcomes", fmt.Sprintf("%d refused, %d failed, %d escalated", report.GetRefused(), report.GetFailed(), report.GetEscalated())},
		{"Prompts", fmt.Sprintf("%d approved, %d denied", report.GetApproved(), report.GetDenied())},
		{"Steps", fmt.Sprintf("%d apply, %d discard, %d undo", report.GetApplies(), report.GetDiscards(), report.GetUndos())},
	}))
	section := func(title string, counts []*parcaiv1.Count) {
		if len(counts) > 0 {
			fmt.Fprintf(&out, "\n%s:\n", title)
		}
		for _, count := range counts {
			fmt.Fprintf(&out, "%8s  %s\n", number(count.GetCount()), termsafe.Line(count.GetName()))
		}
	}
	section("Commands by project", report.GetProjects())
	section("Model reviews", report.GetReviews())
	section("Allowed hosts", report.GetAllowedHosts())
	section("Refused hosts", report.GetRefusedHosts())
	section("Secrets sent", report.GetSecrets())
	if len(report.GetNotable()) > 0 {
		out.WriteString("\nAsked about, refused or escalated:\n")
	}
	for _, entry := range report.GetNotable() {
		out.WriteString("  " + LogEntry(entry, withProjects))
	}
	return out.String()
}

// ReportJSON is the summary of a period.
func ReportJSON(report *parcaiv1.ReportResponse) Object {
	count := func(count *parcaiv1.Count) Object { return Object{"name": count.GetName(), "count": count.GetCount()} }
	return Object{
		"first": optionalTime(report.GetFirstUnixMs()), "last": optionalTime(report.GetLastUnixMs()),
		"commands": report.GetCommands(), "run": report.GetRun(), "review": report.GetReview(), "ask": report.GetAsk(),
		"refused": report.GetRefused(), "failed": report.GetFailed(), "escalated": report.GetEscalated(),
		"approved": report.GetApproved(), "denied": report.GetDenied(),
		"applies": report.GetApplies(), "discards": report.GetDiscards(), "undos": report.GetUndos(),
		"projects": each(report.GetProjects(), count), "reviews": each(report.GetReviews(), count),
		"allowed_hosts": each(report.GetAllowedHosts(), count), "refused_hosts": each(report.GetRefusedHosts(), count),
		"secrets": each(report.GetSecrets(), count), "notable": each(report.GetNotable(), LogEntryJSON),
	}
}

// shells accounts for the commands that have no verdict.
func shells(report *parcaiv1.ReportResponse) string {
	judged := report.GetRun() + report.GetReview() + report.GetAsk()
	if judged >= report.GetCommands() {
		return ""
	}
	return ", " + Count(report.GetCommands()-judged, "shell")
}
