package render

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/text/termsafe"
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
		{"Commands", fmt.Sprintf("%d: %d succeeded, %d failed, %d run by an agent, %d refused, %d did not start",
			report.GetCommands(), report.GetSucceeded(), report.GetFailed(), report.GetByAgent(), report.GetRefused(), report.GetNotStarted())},
		{"Verdicts", fmt.Sprintf("%d run, %d review, %d ask, %d not judged", report.GetRun(), report.GetReview(), report.GetAsk(), report.GetUnjudged())},
		{"On the host", fmt.Sprintf("%d escalated", report.GetEscalated())},
		{"Prompts", fmt.Sprintf("%d approved, %d denied", report.GetApproved(), report.GetDenied())},
		{"Steps", fmt.Sprintf("%d apply, %d discard, %d undo", report.GetApplies(), report.GetDiscards(), report.GetUndos())},
		{"Remote effects", fmt.Sprintf("%d pushed, %d published, %d deleted, %d not sent", report.GetPushed(), report.GetPublished(), report.GetDeleted(), report.GetNotSent())},
	}))
	cuts := map[string]*parcaiv1.Cut{}
	for _, cut := range report.GetCut() {
		cuts[cut.GetList()] = cut
	}
	counts := func(title string, counts []*parcaiv1.Count, cut *parcaiv1.Cut) {
		if len(counts) > 0 {
			fmt.Fprintf(&out, "\n%s:\n", title)
		}
		for _, count := range counts {
			fmt.Fprintf(&out, "%8s  %s\n", number(count.GetCount()), termsafe.Line(count.GetName()))
		}
		if cut != nil {
			fmt.Fprintf(&out, "%8s  and %s more\n", number(cut.GetCount()), number(cut.GetEntries()))
		}
	}
	list := func(title string, entries []*parcaiv1.LogEntry, cut *parcaiv1.Cut, flags string) {
		if len(entries) > 0 {
			fmt.Fprintf(&out, "\n%s:\n", title)
		}
		if cut != nil {
			fmt.Fprintf(&out, "  %s left out; `parcaictl log %s -n 0` lists them all\n", Count(cut.GetEntries(), "older one"), flags)
		}
		for _, entry := range entries {
			out.WriteString(reportedEntry(entry, withProjects))
		}
	}
	_, effects := groupBy(report.GetEffects(), func(entry *parcaiv1.LogEntry) string {
		if !entry.GetEffect().GetSent() {
			return "not sent"
		}
		return entry.GetEffect().GetKind()
	})
	list("Pushed", effects["push"], cuts["pushed"], "--kind effect")
	list("Published", effects["publish"], cuts["published"], "--kind effect")
	list("Deleted", effects["delete"], cuts["deleted"], "--kind effect")
	list("Not sent", effects["not sent"], cuts["not_sent"], "--kind effect --refused")
	_, byRefusal := groupBy(report.GetNotable(), func(entry *parcaiv1.LogEntry) bool { return entry.GetCommand().GetRefused() })
	list("Refused commands", byRefusal[true], cuts["refused"], "--refused")
	counts("Commands by project", report.GetProjects(), cuts["projects"])
	counts("Model reviews", report.GetReviews(), cuts["reviews"])
	counts("Allowed hosts", report.GetAllowedHosts(), cuts["allowed_hosts"])
	counts("Refused hosts", report.GetRefusedHosts(), cuts["refused_hosts"])
	counts("Secrets sent", report.GetSecrets(), cuts["secrets"])
	list("Other commands that were asked about or escalated", byRefusal[false], cuts["notable"], "--kind command")
	return out.String()
}

// reportedEntry puts an effect's command, or one of several lines, below its entry and behind a mark, so that no line can pass for an entry.
func reportedEntry(entry *parcaiv1.LogEntry, withProject bool) string {
	if command := entry.GetEffect().GetCommand(); command != "" {
		return "  " + LogEntry(entry, withProject) + "    | " + termsafe.Line(command) + "\n"
	}
	lines := entry.GetCommand().GetLines()
	if len(lines) < 2 {
		return "  " + LogEntry(entry, withProject)
	}
	head := proto.CloneOf(entry)
	head.GetCommand().Command = ""
	var out strings.Builder
	out.WriteString("  " + strings.TrimSpace(LogEntry(head, withProject)) + "\n")
	for _, line := range lines {
		out.WriteString("    | " + termsafe.Line(line) + "\n")
	}
	return out.String()
}

// ReportJSON is the summary of a period.
func ReportJSON(report *parcaiv1.ReportResponse) Object {
	count := func(count *parcaiv1.Count) Object { return Object{"name": count.GetName(), "count": count.GetCount()} }
	command := func(entry *parcaiv1.LogEntry) Object {
		object := LogEntryJSON(entry)
		object["lines"] = each(entry.GetCommand().GetLines(), text)
		return object
	}
	cuts := Object{}
	for _, cut := range report.GetCut() {
		cuts[cut.GetList()] = Object{"entries": cut.GetEntries(), "count": cut.GetCount()}
	}
	return Object{
		"first": optionalTime(report.GetFirstUnixMs()), "last": optionalTime(report.GetLastUnixMs()), "commands": report.GetCommands(),
		"run": report.GetRun(), "review": report.GetReview(), "ask": report.GetAsk(), "unjudged": report.GetUnjudged(),
		"succeeded": report.GetSucceeded(), "failed": report.GetFailed(), "by_agent": report.GetByAgent(),
		"refused": report.GetRefused(), "not_started": report.GetNotStarted(), "escalated": report.GetEscalated(),
		"approved": report.GetApproved(), "denied": report.GetDenied(),
		"applies": report.GetApplies(), "discards": report.GetDiscards(), "undos": report.GetUndos(),
		"projects": each(report.GetProjects(), count), "reviews": each(report.GetReviews(), count),
		"allowed_hosts": each(report.GetAllowedHosts(), count), "refused_hosts": each(report.GetRefusedHosts(), count),
		"secrets": each(report.GetSecrets(), count), "notable": each(report.GetNotable(), command), "cut": cuts,
		"pushed": report.GetPushed(), "published": report.GetPublished(), "deleted": report.GetDeleted(), "not_sent": report.GetNotSent(),
		"effects": each(report.GetEffects(), LogEntryJSON),
	}
}
