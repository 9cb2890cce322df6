package tui

import (
	"cmp"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// drawItem draws one line of the left pane.
func (m *model) drawItem(at, width int) string {
	text, mark, chosen := "", " ", at == m.lists[m.tab].at
	switch m.tab {
	case changesTab:
		text = drawRow(m.rows[at], width-2)
		if m.marked[m.rows[at].path] != "" {
			mark = "*"
		}
	case historyTab:
		text = drawStep(m.steps[at], width-2)
	default:
		text, chosen = fit(termsafe.Line(m.prompts[at].GetTitle()), width-2), m.prompts[at] == m.prompt()
	}
	switch {
	case !chosen:
		return " " + mark + text
	case m.inPage:
		return bold.Render(">" + mark + ansi.Strip(text))
	}
	return inverse.Render(">" + mark + ansi.Strip(text))
}

// tagged cuts the text and not its tag, which so cannot be pushed off the screen.
func tagged(text, tag string, width int) string {
	if tag != "" {
		tag = " " + tag
	}
	return fit(fit(text, width-ansi.StringWidth(tag))+tag, width)
}

func drawRow(r row, width int) string {
	name, sign, style := termsafe.Name(r.name), "▸", blue
	var tags []string
	switch {
	case r.open && !r.git:
		name, sign = name+"/", "▾"
	case r.git:
		name, sign, tags = name+"/", "G", append(tags, faint.Render("git"))
	case r.folder:
		name, tags = name+"/", append(tags, faint.Render(fmt.Sprint(len(r.changes))))
	default:
		sign, style = signOf(r.changes[0])
	}
	if r.ignored {
		name, tags = faint.Render(name), []string{faint.Render("ignored")}
	}
	if r.anyHeld && !r.open {
		tags = append(tags, yellow.Render("held"))
	}
	if r.anyConflicts && (!r.open || r.git) {
		tags = append(tags, red.Render("conflict"))
	}
	return tagged(strings.Repeat("  ", min(r.depth, width/6))+style.Render(sign)+" "+name, strings.Join(tags, " "), width)
}

func signOf(change *parcaiv1.Change) (string, lipgloss.Style) {
	switch kind := change.GetKind(); {
	case len(change.GetRenamedFrom()) > 0:
		return "R", cyan
	case kind == parcaiv1.ChangeKind_CHANGE_KIND_ADDED:
		return "A", green
	case kind == parcaiv1.ChangeKind_CHANGE_KIND_DELETED:
		return "D", red
	}
	return "M", yellow
}

func stepText(step *parcaiv1.Step) string {
	kind := render.Word(step.GetKind(), "STEP_KIND_")
	if step.GetKind() == parcaiv1.StepKind_STEP_KIND_COMMAND {
		return "$ " + termsafe.Line(step.GetLabel())
	}
	changes := render.Count(step.GetCount(), "change")
	if paths := step.GetPaths(); len(paths) == 1 && step.GetCount() == 1 {
		changes = render.Name(paths[0])
	}
	return kind + ": " + cmp.Or(termsafe.Line(step.GetLabel()), changes)
}

func drawStep(step *parcaiv1.Step, width int) string {
	text := cyan.Render(fmt.Sprint(step.GetId())) + " " + stepText(step)
	if step.GetUndoneBy() != 0 {
		return tagged(text, faint.Render("undone"), width)
	}
	return fit(text, width)
}
