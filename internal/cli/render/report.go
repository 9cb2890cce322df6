package render

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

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
