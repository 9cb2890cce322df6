package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	minWidth, minHeight = 40, 10
	// Below this width, a page that has the cursor takes the whole screen.
	wide = 120
)

const help = `Move     j k ↓ ↑  a line        ctrl+d ctrl+u  half a page     g G  the ends
         1 2 3 tab  the lists   / n  find, and find the next
         enter  open or close a folder, or go into the patch   esc  back
         J K  scroll the patch from the list
Patch    n p  the next or the previous hunk

Changes  a d  apply or discard the file, the folder, or in a patch the hunk
         A D  apply or discard everything
         space  mark several for a or d          esc  unmark all
         u r  undo what you last did here, and redo it
Conflict a  apply the right side   d  keep yours   m  write git's markers
         t  take the sandbox's whole file
History  u  undo this step      r  redo the newest undo
Prompts  a  allow once          A  for the session   w  always     d  refuse

Each of those asks first. y says yes, but a held file and a prompt take Y.

q leaves. What you have not applied or discarded stays staged.`

func (m *model) View() tea.View {
	view := tea.NewView(strings.Join(m.draw(), "\n"))
	view.AltScreen = true
	return view
}

// draw costs only as much as the screen holds.
func (m *model) draw() []string {
	if m.width < minWidth || m.height < minHeight {
		return []string{fit("Too small; q leaves", m.width)}
	}
	var panes []string
	if m.helping {
		lines := strings.Split(help, "\n")
		panes = m.box("Keys", "", m.width, true, func(i, width int) string {
			if i < len(lines) {
				return fit(lines[i], width)
			}
			return fit("", width)
		})
	} else {
		panes = m.drawPage()
		if m.listWidth() > 0 {
			for i, left := range m.drawList() {
				panes[i] = left + panes[i]
			}
		}
	}
	return slices.Concat([]string{m.drawTabs()}, panes, m.footer())
}

func (m *model) listWidth() int {
	if m.inPage && m.width < wide {
		return 0
	}
	return min(max(m.width*3/8, 18), 40)
}

func (m *model) pageWidth() int { return m.width - m.listWidth() - 2 }

func (m *model) paneHeight() int { return max(1, m.height-3-len(m.footer())) }

func (m *model) drawTabs() string {
	var text string
	for i, name := range []string{fmt.Sprintf("1 Changes (%d)", m.staged), "2 History", fmt.Sprintf("3 Prompts (%d)", len(m.prompts))} {
		switch {
		case tab(i) == m.tab:
			text += bold.Render("["+name+"]") + " "
		case tab(i) == promptsTab && len(m.prompts) > 0:
			text += yellow.Reverse(true).Render(" "+name+" ") + " "
		default:
			text += " " + name + "  "
		}
	}
	place := termsafe.Name(filepath.Base(string(m.status.GetProject())))
	if session := m.daemon.target.GetSession(); session != "" {
		place += ", session " + termsafe.Name(session)
	}
	return fit(text+strings.Repeat(" ", max(1, m.width-ansi.StringWidth(text+place)-1))+faint.Render(place), m.width)
}

// box frames a pane, whose lines are counted from its top.
func (m *model) box(title, place string, width int, focused bool, inside func(i, width int) string) []string {
	border := faint
	if focused {
		border = green
	}
	width -= 2
	rule := func(text string) string { return strings.Repeat("─", max(0, width-ansi.StringWidth(text))) }
	title, place, side := ansi.Truncate(" "+title+" ", width, "…"), ansi.Truncate(place, width, ""), border.Render("│")
	lines := []string{border.Render("╭") + bold.Render(title) + border.Render(rule(title)+"╮")}
	for i := range m.paneHeight() {
		lines = append(lines, side+inside(i, width)+side)
	}
	return append(lines, border.Render("╰"+rule(place)+place+"╯"))
}

func (m *model) drawList() []string {
	list, length, place := m.lists[m.tab], m.listLength(), ""
	empty := [tabCount]string{"No staged changes", "No steps yet", "No prompt is waiting"}[m.tab]
	if m.status == nil || m.tab == historyTab && m.stepsLoad.running {
		empty = "Loading…"
	}
	if length > 0 {
		place, empty = fmt.Sprintf(" %d of %d ", list.at+1, length), ""
	}
	title := [tabCount]string{"Staged", "Steps", "Waiting"}[m.tab]
	return m.box(title, place, m.listWidth(), !m.inPage, func(i, width int) string {
		switch {
		case list.top+i < length:
			return m.drawItem(list.top+i, width)
		case i == 0:
			return fit(" "+empty, width)
		}
		return fit("", width)
	})
}

func (m *model) drawPage() []string {
	lines, at, place, hunk := m.lines, m.inPageAt, "", m.hunk()
	if m.inPage && hunk > 0 {
		place = fmt.Sprintf(" hunk %d of %d ", hunk, m.page.hunks)
	}
	if more := len(lines) - at.top - m.paneHeight(); more > 0 {
		place += " " + render.Count(more, "more line") + " "
	}
	title := cmp.Or(termsafe.Line(strings.TrimPrefix(m.shown.name, "path ")), "Nothing is chosen")
	return m.box(title, place, m.pageWidth()+2, m.inPage, func(i, width int) string {
		i += at.top
		if i >= len(lines) {
			return fit("", width)
		}
		l, gutter := lines[i], " "
		if m.inPage && i == at.at {
			gutter = inverse.Render(">")
		} else if m.inPage && hunk > 0 && l.hunk == hunk {
			gutter = cyan.Render("┃")
		}
		if l.right == nil {
			return gutter + m.theme.drawCell(l.cell, l.file, width-1)
		}
		left, right := halves(width - 1)
		return gutter + m.theme.drawCell(l.cell, l.file, left) + faint.Render("│") + m.theme.drawCell(*l.right, l.file, right)
	})
}

// footer is the messages or the question, and the keys.
func (m *model) footer() []string {
	texts, style := m.message, normal
	switch {
	case m.question != nil:
		texts, style = []string{m.question.text}, yellow.Bold(true)
	case m.searching:
		texts = []string{"Find: " + termsafe.Line(m.search)}
	case m.offline != "":
		texts, style = []string{m.offline}, red
	case len(texts) == 0 && m.busy:
		texts = []string{"Working…"}
	case len(m.prompts) > 0 && m.tab != promptsTab:
		texts, style = append([]string{"A command waits for your answer: press 3."}, texts...), yellow
	}
	lines := strings.Split(ansi.Wrap(strings.Join(texts, "\n"), max(m.width-1, 1), ""), "\n")
	if most := max(m.height/3, 2); len(lines) > most {
		lines = append(lines[:most-1], "…")
	}
	for i, text := range lines {
		lines[i] = fit(" "+style.Render(text), m.width)
	}
	var keys string
	for _, pair := range m.keys() {
		key, does, _ := strings.Cut(pair, " ")
		keys += " " + cyan.Bold(true).Render(key) + " " + does + " "
	}
	return append(lines, fit(keys, m.width))
}

// keys names those that matter most now.
func (m *model) keys() []string {
	var keys []string
	switch r := m.row(); {
	case m.question != nil:
		return []string{m.question.yes + " yes", "n no"}
	case m.helping:
		return []string{"esc back"}
	case m.searching:
		return []string{"enter find", "esc back"}
	case m.inPage && m.page.hunks > 0 && r != nil && r.anyConflicts:
		keys = []string{"a take the right side of this hunk", "n/p next/previous", "esc back"}
	case m.inPage && m.page.hunks > 0:
		keys = []string{"a apply hunk", "d discard hunk", "n/p next/previous", "esc back"}
	case m.inPage && m.tab != promptsTab:
		keys = []string{"n/p next/previous hunk", "esc back"}
	case r != nil && r.anyConflicts && !r.folder && len(m.marked) == 0:
		keys = []string{"enter hunks", "a right side", "d keep yours", "m markers", "t theirs"}
	case r != nil:
		keys = []string{"enter open", "a apply", "d discard", "A apply all", "space mark"}
	case m.step() != nil:
		keys = []string{"enter patch", "u undo this step", "r redo"}
	case m.prompt() != nil:
		keys = promptKeys(m.prompt())
	case m.listLength() > 0:
		keys = []string{"j choose"}
	}
	return append(keys, "? keys", "q quit")
}

func promptKeys(prompt *parcaiv1.Prompt) []string {
	keys := []string{"a allow once"}
	if prompt.GetRemember() != "" {
		keys = append(keys, "A for the session")
	}
	if prompt.GetAlways() != "" {
		keys = append(keys, "w always")
	}
	return append(keys, "d refuse")
}
