package render

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	commandMargin = "  | "
	// wrapMargin continues a line that the terminal would have wrapped.
	wrapMargin = "  + "
)

// Command sets a command off by a margin. It wraps the lines itself, so that no
// part of one starts at the terminal's edge, where parcai's own words do.
func Command(lines []string, columns int) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(commandMargin)
		used := len(commandMargin)
		for _, r := range termsafe.Line(line) {
			width := min(utf8.RuneLen(r), 2) // no character is wider
			if used+width > columns {
				out.WriteString("\n" + wrapMargin)
				used = len(wrapMargin)
			}
			out.WriteRune(r)
			used += width
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// PromptHeading says which prompt follows, and whose it is.
func PromptHeading(prompt *parcaiv1.Prompt) string {
	return fmt.Sprintf("prompt %s  %s  session %s\n",
		termsafe.Line(prompt.GetId()), Name(prompt.GetProject()), termsafe.Name(cmp.Or(prompt.GetSession(), "-")))
}

// Waiting is a prompt that is listed, not asked.
func Waiting(prompt *parcaiv1.Prompt, columns int) string {
	id := termsafe.Line(prompt.GetId())
	out := PromptHeading(prompt) + Prompt(prompt) + Command(prompt.GetCommand(), columns) +
		fmt.Sprintf("Answer with `parcaictl approve %[1]s` or `parcaictl deny %[1]s`.\n", id)
	if prompt.GetAlways() != "" {
		out += fmt.Sprintf("`parcaictl approve --always %s` will %s.\n", id, termsafe.Line(prompt.GetAlways()))
	}
	return out + "\n"
}

// PromptJSON is the event of a prompt that waits.
func PromptJSON(prompt *parcaiv1.Prompt) Object {
	return Object{
		"event": "prompt", "id": prompt.GetId(), "kind": promptWord(prompt.GetKind()), "session": prompt.GetSession(),
		"title": prompt.GetTitle(), "details": each(prompt.GetDetails(), text), "command": each(prompt.GetCommand(), text),
		"question": prompt.GetQuestion(), "remember": prompt.GetRemember(), "always": prompt.GetAlways(), "expires": optionalTime(prompt.GetExpiresUnixMs()),
	}.With("project", prompt.GetProject())
}

// PromptClosed says what became of a prompt.
func PromptClosed(closed *parcaiv1.PromptClosed) string {
	if closed.GetBy() == "timeout" {
		return termsafe.Line("prompt " + closed.GetId() + " has lapsed, which means no")
	}
	return termsafe.Line(fmt.Sprintf("prompt %s was %s by %s", closed.GetId(), answerWord(closed.GetApproved()), closed.GetBy()))
}

// PromptClosedJSON is the event of a prompt that no longer waits.
func PromptClosedJSON(closed *parcaiv1.PromptClosed) Object {
	return Object{"event": "closed", "id": closed.GetId(), "approved": closed.GetApproved(), "by": closed.GetBy()}
}

// Answered is the result of approve and deny.
func Answered(prompt *parcaiv1.Prompt, answer *parcaiv1.Answer, columns int) string {
	out := answerWord(answer.GetYes()) + " " + PromptHeading(prompt) + Prompt(prompt) + Command(prompt.GetCommand(), columns)
	switch {
	case answer.GetAlways():
		return out + "Done: " + termsafe.Line(prompt.GetAlways()) + "\n"
	case !answer.GetRemember():
		return out
	case prompt.GetRemember() == "":
		return out + "This answer cannot be remembered, so it holds once.\n"
	}
	return out + "Remembered for the session: " + termsafe.Line(prompt.GetRemember()) + "\n"
}

// AnsweredJSON is the result of approve and deny.
func AnsweredJSON(prompt *parcaiv1.Prompt, answer *parcaiv1.Answer) Object {
	object := PromptJSON(prompt)
	object["event"], object["approved"] = "answered", answer.GetYes()
	object["remembered"] = answer.GetRemember() && prompt.GetRemember() != ""
	return object
}

// Check is the result of check.
func Check(checked *parcaiv1.CheckResponse) string {
	meaning := "a person decides whether it runs"
	switch {
	case checked.GetDenied():
		meaning = "a rule refuses it, whatever a person says"
	case checked.GetVerdict() == parcaiv1.Verdict_VERDICT_RUN:
		meaning = "nothing destructive was found"
	case checked.GetVerdict() == parcaiv1.Verdict_VERDICT_REVIEW:
		meaning = "it runs, and `parcaictl undo` can reverse it"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n", verdictWord(checked.GetVerdict()), meaning)
	for _, finding := range checked.GetFindings() {
		fmt.Fprintf(&out, "\n%s\n%s", termsafe.Line(finding.GetMessage()), indented(finding.GetDetails()))
		if finding.GetHint() != "" {
			out.WriteString(indented([]string{"hint: " + finding.GetHint()}))
		}
	}
	return out.String()
}

// Dialog is the text for an agent's own dialog about a command.
func Dialog(checked *parcaiv1.CheckResponse) string {
	var out strings.Builder
	for _, finding := range checked.GetFindings() {
		fmt.Fprintf(&out, "parcai: %s\n%s", termsafe.Line(finding.GetMessage()), indented(finding.GetDetails()))
	}
	return out.String()
}

// CheckJSON is the result of check.
func CheckJSON(checked *parcaiv1.CheckResponse) Object {
	findings := each(checked.GetFindings(), func(finding *parcaiv1.Finding) Object {
		object := Object{
			"verdict": verdictWord(finding.GetVerdict()), "message": finding.GetMessage(), "hint": finding.GetHint(),
			"details": each(finding.GetDetails(), text), "targets": each(finding.GetTargets(), text),
		}
		for _, target := range finding.GetTargets() {
			if !utf8.Valid(target) {
				object["targets_base64"] = finding.GetTargets()
			}
		}
		return object
	})
	return Object{
		"verdict": verdictWord(checked.GetVerdict()), "commands": each(checked.GetCommands(), text),
		"findings": findings, "denied": checked.GetDenied(),
	}
}

func verdictWord(verdict parcaiv1.Verdict) string { return optionalWord(verdict, "VERDICT_") }

func promptWord(kind parcaiv1.PromptKind) string { return Word(kind, "PROMPT_KIND_") }

func answerWord(approved bool) string {
	if approved {
		return "approved"
	}
	return "denied"
}
