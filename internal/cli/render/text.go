package render

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// maxLeft is how many of the changes that an apply left are named.
const maxLeft = 20

// Left says what an apply left staged, and how to settle it.
func Left(outcome *parcaiv1.Outcome) problem.Notice {
	var text strings.Builder
	fmt.Fprintf(&text, "left %s staged:", Count(outcome.GetLeftCount(), "change"))
	needed := map[string]bool{}
	unseen := ""
	for i, left := range outcome.GetLeft() {
		if folder, ok := strings.CutSuffix(left.GetDetail(), outside.UnseenFolder); ok {
			unseen = termsafe.Name(shellword.QuoteIfNeeded(folder))
		} else if !waitsForGit(left, outcome.GetLeft()) {
			needed[hintFor(left)] = true
		}
		if i >= maxLeft {
			continue
		}
		fmt.Fprintf(&text, "\n  %-9s %s", reasonWord(left.GetReason()), Name(left.GetPath()))
		if left.GetDetail() != "" {
			fmt.Fprintf(&text, "  (%s)", termsafe.Line(left.GetDetail()))
		}
	}
	if named := uint64(min(len(outcome.GetLeft()), maxLeft)); outcome.GetLeftCount() > named {
		fmt.Fprintf(&text, "\n  ... and %s more", number(outcome.GetLeftCount()-named))
	}
	var hints []string
	if unseen != "" {
		hints = append(hints, fmt.Sprintf("to write into that folder, run `parcaictl discard %[1]s`, and run the command again with --rw %[1]s", unseen))
	}
	for _, hint := range []string{conflictHint, wholeConflictHint, heldHint, busyHint, deniedHint} {
		if needed[hint] {
			hints = append(hints, hint)
		}
	}
	return problem.Notice{Message: text.String(), Hint: strings.Join(hints, "; ")}
}

const (
	conflictHint      = "read conflicts with `parcaictl diff`, then settle them with `parcaictl apply --markers`, `-p` or `--prefer clone|host`"
	wholeConflictHint = "take one side of a file that gets no markers with `parcaictl apply --prefer clone|host PATH`"
	heldHint          = "read held files with `parcaictl diff`, then `parcaictl apply --include-held`"
	busyHint          = "apply busy files once they are closed"
	deniedHint        = "drop denied paths with `parcaictl discard PATH`"
)

// waitsForGit reports a file that is settled with a git folder, which is listed too and has the hint.
func waitsForGit(left *parcaiv1.Left, all []*parcaiv1.Left) bool {
	folder, committed := strings.CutPrefix(left.GetDetail(), "committed in ")
	return committed && slices.ContainsFunc(all, func(other *parcaiv1.Left) bool { return string(other.GetPath()) == folder })
}

// hintFor is "" for a detail that ends in its own next step, which the usual hint would contradict.
func hintFor(left *parcaiv1.Left) string {
	switch reason := left.GetReason(); {
	case reason == parcaiv1.LeftReason_LEFT_REASON_HELD:
		return heldHint
	case strings.Contains(left.GetDetail(), "; no markers, "):
		return wholeConflictHint
	case strings.Contains(left.GetDetail(), "; "):
		return ""
	case reason == parcaiv1.LeftReason_LEFT_REASON_CONFLICT:
		return conflictHint
	case reason == parcaiv1.LeftReason_LEFT_REASON_BUSY:
		return busyHint
	case reason == parcaiv1.LeftReason_LEFT_REASON_DENIED:
		return deniedHint
	}
	return ""
}

func reasonWord(reason parcaiv1.LeftReason) string { return Word(reason, "LEFT_REASON_") }

// Daemon describes a running daemon.
func Daemon(daemon *parcaiv1.GetDaemonResponse) string {
	return "parcaid is running\n" + table([][]string{
		{"version:", termsafe.Line(daemon.GetVersion())},
		{"pid:", fmt.Sprint(daemon.GetPid())},
		{"started:", localTime(daemon.GetStartedUnixMs())},
		{"socket:", Name(daemon.GetSocket())},
		{"log:", Name(daemon.GetLog())},
		{"sandboxes:", number(daemon.GetSandboxes())},
		{"commands:", number(daemon.GetCommands())},
	})
}

// Profile describes what a command would see.
func Profile(profile *parcaiv1.Profile) string {
	clone := termsafe.Line(profile.GetCloneKind())
	if len(profile.GetClonePath()) > 0 {
		clone += " at " + Name(profile.GetClonePath())
	}
	text := table([][]string{
		{"backend:", termsafe.Line(profile.GetBackend())},
		{"project:", Name(profile.GetProject())},
		{"clone:", clone},
		{"network:", termsafe.Line(profile.GetNetwork())},
		{"environment:", strings.Join(each(profile.GetEnvNames(), Name), " ")},
		{"withheld:", strings.Join(each(profile.GetWithheldEnvNames(), Name), " ")},
	})
	return text + "\n" + Lines(strings.TrimRight(profile.GetText(), "\n")) + "\n"
}

// Grants lists what a project's configuration asks for.
func Grants(trust *parcaiv1.TrustResponse) string {
	return Name(trust.GetFile()) + " asks for:\n" + indented(trust.GetGrants())
}

// Prompt is what precedes a prompt's question.
func Prompt(prompt *parcaiv1.Prompt) string {
	return "parcaictl: " + termsafe.Line(prompt.GetTitle()) + "\n" + indented(prompt.GetDetails())
}

// Progress is one line, of fewer than width columns so that it never wraps.
func Progress(progress *parcaiv1.Progress, width int) string {
	line := "parcaictl: " + termsafe.Line(progress.GetAction()) + " " + number(progress.GetDone())
	if total := progress.GetTotal(); total > 0 {
		line += fmt.Sprintf(" of %s (%.0f%%)", number(total), 100*float64(progress.GetDone())/float64(total))
	}
	runes := []rune(line)
	return string(runes[:min(len(runes), max(width-1, 0))])
}

func indented(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("  " + termsafe.Line(line) + "\n")
	}
	return text.String()
}

func table(rows [][]string) string {
	var padded, text strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	for line := range strings.Lines(padded.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}
