package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// maxStepPaths is how many of a step's paths the daemon sends.
const maxStepPaths = 1000

func stepWord(kind parcaiv1.StepKind) string { return Word(kind, "STEP_KIND_") }

// Done says what a new step did.
func Done(step *parcaiv1.Step) string {
	changes, undo := Count(step.GetCount(), "change"), "`parcaictl undo` reverses that"
	if step.GetDropped() {
		undo = "that cannot be undone in full, since not all of the content is kept"
	}
	switch step.GetKind() {
	case parcaiv1.StepKind_STEP_KIND_CHECKPOINT:
		return fmt.Sprintf("saved checkpoint %d; `parcaictl undo` returns to it", step.GetId())
	case parcaiv1.StepKind_STEP_KIND_DISCARD:
		return "discarded " + changes + "; " + undo
	default:
		return "applied " + changes + "; " + undo
	}
}

// Undone says what an undo or a redo did.
func Undone(outcome *parcaiv1.Outcome) problem.Notice {
	step, own := outcome.GetStep(), outcome.GetSetAside()
	changes, label := Count(own.GetCount(), "change"), ""
	if step.GetLabel() != "" {
		label = ": " + termsafe.Line(step.GetLabel())
	}
	notice := problem.Notice{Hint: "`parcaictl redo` brings it back"}
	if own.GetDropped() {
		notice.Hint = "not all of what it replaced is kept, so a redo cannot bring all of it back"
	}
	switch kind := step.GetKind(); {
	case kind == parcaiv1.StepKind_STEP_KIND_UNDO:
		return problem.Notice{Message: fmt.Sprintf("brought back %s that step %d had undone%s", changes, step.GetId(), label)}
	case own.GetPartial():
		notice.Message = fmt.Sprintf("undid %s of step %d, at the named paths only%s", changes, step.GetId(), label)
	case kind == parcaiv1.StepKind_STEP_KIND_CHECKPOINT:
		notice.Message = fmt.Sprintf("returned to checkpoint %d, which is now used up", step.GetId())
	case len(own.GetReverses()) > 1:
		notice.Message = fmt.Sprintf("undid the agent's turn: %s in %s", changes, stepList(own.GetReverses()))
	case kind == parcaiv1.StepKind_STEP_KIND_APPLY, kind == parcaiv1.StepKind_STEP_KIND_DISCARD:
		notice.Message = fmt.Sprintf("undid the %s of %s (step %d)%s", stepWord(kind), Count(step.GetCount(), "change"), step.GetId(), label)
	default:
		notice.Message = fmt.Sprintf("undid %s of step %d%s", changes, step.GetId(), label)
	}
	return notice
}

// stepList names steps, which come newest first.
func stepList(ids []uint64) string {
	const named = 5
	switch {
	case len(ids) == 1:
		return fmt.Sprint("step ", ids[0])
	case len(ids) > named:
		return fmt.Sprintf("%s from %d to %d", Count(len(ids), "step"), ids[len(ids)-1], ids[0])
	}
	return "steps " + strings.Join(each(slices.Sorted(slices.Values(ids)), func(id uint64) string { return fmt.Sprint(id) }), ", ")
}

// Timeline is the table of what undo can reverse.
func Timeline(steps []*parcaiv1.Step) string {
	rows := [][]string{{"STEP", "KIND", "WHEN", "PATHS", "KEPT", "LABEL"}}
	for _, step := range steps {
		rows = append(rows, []string{
			fmt.Sprint(step.GetId()), stepWord(step.GetKind()), localTime(step.GetUnixMs()),
			number(step.GetCount()), size(step.GetKeptBytes()), cause(step),
		})
	}
	return table(rows)
}

// History is the table of steps. atPaths says that they were asked for by path.
func History(steps []*parcaiv1.Step, atPaths bool) string {
	rows := [][]string{{"STEP", "KIND", "WHEN", "PATHS", "LINES", "CAUSE"}}
	for _, step := range steps {
		paths := number(step.GetCount())
		if atPaths {
			paths = number(len(step.GetPaths()))
		}
		if atPaths && len(step.GetPaths()) == maxStepPaths {
			paths += "+"
		}
		rows = append(rows, []string{
			fmt.Sprint(step.GetId()), stepWord(step.GetKind()), localTime(step.GetUnixMs()), paths, cmp.Or(lineCounts(step), "-"), cause(step),
		})
	}
	return table(rows)
}

func lineCounts(step *parcaiv1.Step) string {
	if step.LinesAdded == nil {
		return ""
	}
	return "+" + number(step.GetLinesAdded()) + " -" + number(step.GetLinesRemoved())
}

// cause ends with the label, so that a command's text cannot pass for a fact.
func cause(step *parcaiv1.Step) string {
	var facts []string
	if reversed := step.GetReverses(); step.GetPartial() && len(reversed) > 0 {
		facts = append(facts, "of part of "+stepList(reversed))
	} else if len(reversed) > 0 {
		facts = append(facts, "of "+stepList(reversed))
	}
	if by := step.GetUndoneBy(); by != 0 {
		facts = append(facts, fmt.Sprint("undone by ", by))
	} else if step.GetDropped() {
		facts = append(facts, "can no longer be undone in full")
	}
	if step.GetOngoing() {
		facts = append(facts, "ongoing")
	}
	if others := step.GetOthers(); len(others) > 0 {
		facts = append(facts, "beside "+strings.Join(others, " | "))
	}
	if len(facts) == 0 {
		return termsafe.Line(step.GetLabel())
	}
	return strings.TrimSpace(termsafe.Line("(" + strings.Join(facts, ", ") + ")  " + step.GetLabel()))
}

// ShowHeader comes before a step's patch. It is comments, which `git apply` passes over.
func ShowHeader(step *parcaiv1.Step) string {
	header := fmt.Sprintf("# step %d  %s  %s  %s", step.GetId(), stepWord(step.GetKind()), localTime(step.GetUnixMs()), lineCounts(step))
	header = strings.TrimSpace(header) + "\n"
	if cause := cause(step); cause != "" {
		header += "# " + cause + "\n"
	}
	return header
}

// stepJSON is a step as the results of apply, discard, undo and checkpoint have it.
func stepJSON(step *parcaiv1.Step) Object {
	if step == nil {
		return nil
	}
	return Object{
		"id": step.GetId(), "kind": stepWord(step.GetKind()), "time": jsonTime(step.GetUnixMs()),
		"label": step.GetLabel(), "count": step.GetCount(), "kept_bytes": step.GetKeptBytes(),
		"others": each(step.GetOthers(), text), "turn": step.GetTurn(), "ongoing": step.GetOngoing(), "dropped": step.GetDropped(),
		"undone_by": step.GetUndoneBy(), "reverses": append([]uint64{}, step.GetReverses()...), "partial": step.GetPartial(),
	}
}

// TimelineJSON is the result of undo --list.
func TimelineJSON(steps []*parcaiv1.Step) Object { return Object{"steps": each(steps, stepJSON)} }

// StepJSON is a step as history and show have it.
func StepJSON(step *parcaiv1.Step) Object {
	object := stepJSON(step)
	object["paths"], object["lines_added"], object["lines_removed"] = each(step.GetPaths(), text), step.LinesAdded, step.LinesRemoved
	if slices.ContainsFunc(step.GetPaths(), func(path []byte) bool { return !utf8.Valid(path) }) {
		object["paths_base64"] = step.GetPaths()
	}
	return object
}

// HistoryJSON is the result of history. more says that a limit left older steps out.
func HistoryJSON(steps []*parcaiv1.Step, more bool) Object {
	return Object{"steps": each(steps, StepJSON), "more": more}
}
