package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	m.message = nil
	switch {
	case key == "ctrl+c":
		return tea.Quit
	case m.question != nil:
		return m.answer(key)
	case m.helping:
		m.helping = false
	case m.searching:
		m.typeSearch(key, msg.Text)
	case key == "q" && m.busy:
		m.say("Still working. Ctrl-C cancels that, and leaves.")
	case key == "q":
		return tea.Quit
	case key == "ctrl+z":
		return tea.Suspend
	case key == "?":
		m.helping = true
	case m.switchTab(key), m.move(key):
	case m.inPage && m.moveInPage(key), !m.inPage && m.moveInList(key):
	default:
		m.ask(key)
	}
	return nil
}

func (m *model) switchTab(key string) bool {
	switch key {
	case "1", "2", "3":
		m.tab = tab(key[0] - '1')
	case "tab":
		m.tab = (m.tab + 1) % tabCount
	case "shift+tab":
		m.tab = (m.tab + tabCount - 1) % tabCount
	default:
		return false
	}
	// A step that changes only real files has no event.
	m.inPage, m.stepsLoad.wanted = false, true
	m.choosePrompt(0)
	return true
}

func (m *model) choosePrompt(at int) {
	if m.tab == promptsTab && len(m.prompts) > 0 {
		m.lists[promptsTab].at = max(0, min(at, len(m.prompts)-1))
		m.chosenPrompt = m.prompts[m.lists[promptsTab].at].GetId()
	}
}

func (m *model) move(key string) bool {
	const far = 1 << 30
	height := m.paneHeight()
	by, moves := map[string]int{
		"j": 1, "down": 1, "k": -1, "up": -1, "pgdown": height, "pgup": -height, "ctrl+d": height / 2, "ctrl+u": -height / 2,
		"G": far, "end": far, "g": -far, "home": -far,
	}[key]
	switch {
	case key == "J":
		m.scroll(height / 2)
	case key == "K":
		m.scroll(-height / 2)
	case !moves:
		return false
	case m.inPage:
		m.inPageAt.at = max(0, min(m.inPageAt.at+by, len(m.lines)-1))
	case m.tab == promptsTab:
		m.choosePrompt(slices.Index(m.prompts, m.prompt()) + by)
	default:
		m.lists[m.tab].at = max(0, m.lists[m.tab].at+by)
	}
	return true
}

func (m *model) scroll(by int) {
	top := max(0, min(m.inPageAt.top+by, len(m.lines)-m.paneHeight()))
	m.inPageAt = cursor{top, top}
}

func (m *model) moveInList(key string) bool {
	r := m.row()
	switch key {
	case "enter", "l", "right":
		if r != nil && r.folder && !r.git && (key == "enter" || !r.open) {
			m.flip(r)
		} else if m.wanted == m.shown {
			m.inPage = true
			if m.page.hunks > 0 && m.hunk() == 0 {
				m.inPageAt.at = slices.IndexFunc(m.lines, func(l line) bool { return l.hunk > 0 })
			}
		}
	case "h", "left":
		m.closeFolder()
	case "space":
		m.mark()
	case "esc":
		clear(m.marked)
	case "/":
		m.searching, m.search = true, ""
	case "n":
		m.findNext()
	default:
		return false
	}
	return true
}

func (m *model) flip(r *row) {
	m.flipped[r.path] = !m.flipped[r.path]
	m.buildRows()
}

// closeFolder closes the folder at the cursor, or else goes up to the one around it.
func (m *model) closeFolder() {
	switch r := m.row(); {
	case r == nil:
	case r.open:
		m.flip(r)
	case r.depth > 0:
		for m.row().depth >= r.depth {
			m.lists[changesTab].at--
		}
	}
}

func (m *model) mark() {
	r := m.row()
	if r == nil {
		return
	}
	if m.marked[r.path] != "" {
		delete(m.marked, r.path)
	} else {
		m.marked[r.path] = digest(m.selectRow(r).changes)
	}
	m.lists[changesTab].at++
}

func (m *model) moveInPage(key string) bool {
	switch key {
	case "esc", "enter", "h", "left":
		m.inPage = false
	case "n", "]":
		m.jump(1)
	case "p", "[":
		m.jump(-1)
	default:
		return false
	}
	return true
}

// jump goes to the start of the next or the previous hunk.
func (m *model) jump(by int) {
	lines := m.lines
	for i := m.inPageAt.at + by; i >= 0 && i < len(lines); i += by {
		if lines[i].kind == hunkStart && (i == 0 || lines[i].source != lines[i-1].source) || i > 0 && lines[i].hunk != lines[i-1].hunk {
			m.inPageAt = cursor{i, i}
			return
		}
	}
}

// hunk is the number of the hunk at the page's cursor, or zero.
func (m *model) hunk() int {
	if m.inPageAt.at < len(m.lines) {
		return m.lines[m.inPageAt.at].hunk
	}
	return 0
}

func (m *model) typeSearch(key, text string) {
	switch typed := []rune(m.search); key {
	case "esc":
		m.searching = false
	case "enter":
		m.searching = false
		m.findNext()
	case "backspace":
		m.search = string(typed[:max(0, len(typed)-1)])
	default:
		m.search += text
	}
}

func (m *model) findNext() {
	list, length, wanted := &m.lists[m.tab], m.listLength(), strings.ToLower(m.search)
	if wanted == "" || m.tab == promptsTab {
		return
	}
	for i := range length {
		at, text := (list.at+1+i)%length, ""
		if m.tab == changesTab {
			text = m.rows[at].path
		} else {
			text = m.steps[at].GetLabel()
		}
		if strings.Contains(strings.ToLower(text), wanted) {
			list.at = at
			return
		}
	}
	m.say("Nothing listed has " + m.search)
}
