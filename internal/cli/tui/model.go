package tui

import (
	"maps"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

type tab int

const (
	changesTab tab = iota
	historyTab
	promptsTab
	tabCount
)

// The results of calls. The daemon's events come as its own messages.
type (
	statusMsg struct {
		status *parcaiv1.StatusResponse
		err    error
	}
	stepsMsg struct {
		steps []*parcaiv1.Step
		err   error
	}
	pageMsg struct {
		subject subject
		page    page
		err     error
	}
	doneMsg struct {
		action  action
		outcome *parcaiv1.Outcome
		err     error
	}
	lostMsg        struct{ err error }
	promptsGoneMsg struct{}
)

// A cursor is a place in a list, and the first line of it that is on the screen.
type cursor struct{ at, top int }

// fit keeps the cursor in a list, and on a screen of some height.
func (c *cursor) fit(length, height int) {
	c.at = max(0, min(c.at, length-1))
	c.top = max(0, min(c.top, c.at, length-height), c.at-height+1)
}

// A reload is a call that is to be made again, once the last one has returned.
type reload struct{ wanted, running bool }

func (r *reload) begin() bool {
	if !r.wanted || r.running {
		return false
	}
	*r = reload{running: true}
	return true
}

type model struct {
	daemon        *daemon
	width, height int
	theme         theme

	tab   tab
	lists [tabCount]cursor

	// status has its changes in tree order.
	status     *parcaiv1.StatusResponse
	staged     int
	statusLoad reload
	rows       []row
	flipped    map[string]bool
	// marked has the digest that each path had when it was marked.
	marked map[string]string

	steps     []*parcaiv1.Step
	stepsLoad reload
	// last is the newest step that was made here.
	last *parcaiv1.Step

	prompts []*parcaiv1.Prompt
	// chosenPrompt is set only by a key, so that no prompt slides under the cursor.
	chosenPrompt string

	wanted, shown       subject
	page                page
	pageLoading, inPage bool
	pageFailed          bool
	inPageAt            cursor
	// lines is the page, wrapped to a width.
	lines     []line
	wrappedTo int

	question        *question
	busy, helping   bool
	searching       bool
	search, offline string
	// message stays until the next key, and log is printed at the end.
	message, log []string
}

func newModel(d *daemon) *model {
	return &model{daemon: d, width: 80, height: 24, flipped: map[string]bool{}, marked: map[string]string{}}
}

func (m *model) Init() tea.Cmd { return tea.RequestBackgroundColor }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var command tea.Cmd
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		command = m.press(msg)
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.theme.known, m.theme.dark = true, msg.IsDark()
	case tea.ColorProfileMsg:
		m.theme.rich = msg.Profile >= colorprofile.ANSI256
	case statusMsg:
		m.setStatus(msg)
	case stepsMsg:
		m.setSteps(msg)
	case pageMsg:
		m.pageLoading = false
		if msg.subject == m.wanted {
			m.showPage(msg)
		}
	case doneMsg:
		m.finish(msg)
	default:
		command = m.hear(msg)
	}
	m.lists[m.tab].fit(m.listLength(), m.paneHeight())
	m.wanted = m.subject()
	if m.question != nil && m.question.about != m.wanted && m.question.about != (subject{}) {
		m.question = nil
		m.say("That changed while you were asked, so nothing was done.")
	}
	m.inPage = m.inPage && m.wanted.name == m.shown.name && m.wanted.name != ""
	command = tea.Batch(command, m.load())
	m.rewrap()
	m.inPageAt.fit(len(m.lines), m.paneHeight())
	return m, command
}

// hear takes the daemon's events.
func (m *model) hear(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case *parcaiv1.StagedChanges:
		if m.offline != "" {
			m.offline, m.shown.version = "", ""
		}
		m.statusLoad.wanted, m.stepsLoad.wanted = true, true
	case *parcaiv1.Notice:
		m.report(msg.GetMessage(), msg.GetHint())
	case *parcaiv1.Progress:
		m.message = []string{strings.TrimPrefix(render.Progress(msg, m.width), "parcaictl: ")}
	case *parcaiv1.Prompt:
		m.prompts = append(m.prompts, msg)
		return tea.Raw("\a")
	case *parcaiv1.PromptClosed:
		m.prompts = slices.DeleteFunc(m.prompts, func(p *parcaiv1.Prompt) bool { return p.GetId() == msg.GetId() })
		m.say(render.PromptClosed(msg))
	case promptsGoneMsg:
		m.prompts = nil
	case lostMsg:
		m.offline = "parcaid has stopped. This goes on once a command starts it again."
		if msg.err != nil && status.Code(msg.err) != codes.Unavailable && m.status == nil {
			m.offline = termsafe.Line(msg.err.Error())
		}
	}
	return nil
}

func (m *model) setStatus(msg statusMsg) {
	m.statusLoad.running = false
	if msg.err != nil {
		m.fail(msg.err)
		return
	}
	m.status, m.staged = msg.status, counted(msg.status.GetChanges())
	count := len(m.marked)
	maps.DeleteFunc(m.marked, func(path, was string) bool { return digest(m.selectPaths("", path).changes) != was })
	if len(m.marked) < count {
		m.say("What has changed since you marked it is no longer marked.")
	}
	m.buildRows()
}

// buildRows leaves the cursor on its path, or else on the next one.
func (m *model) buildRows() {
	list, path := &m.lists[changesTab], ""
	if list.at < len(m.rows) {
		path = m.rows[list.at].path
	}
	m.rows = appendRows(make([]row, 0, len(m.rows)), m.status.GetChanges(), 0, 0, m.flipped)
	list.at, _ = slices.BinarySearchFunc(m.rows, path, func(r row, path string) int { return relpath.Compare(r.path, path) })
	list.fit(len(m.rows), m.paneHeight())
}

// setSteps leaves the cursor on its step.
func (m *model) setSteps(msg stepsMsg) {
	m.stepsLoad.running = false
	if msg.err != nil {
		m.fail(msg.err)
		return
	}
	if list := &m.lists[historyTab]; list.at < len(m.steps) {
		id := m.steps[list.at].GetId()
		list.at = max(0, slices.IndexFunc(msg.steps, func(step *parcaiv1.Step) bool { return step.GetId() == id }))
	}
	m.steps = msg.steps
}

func (m *model) showPage(msg pageMsg) {
	if msg.subject.name != m.shown.name {
		m.inPageAt = cursor{}
	}
	m.shown, m.page, m.pageFailed, m.wrappedTo = msg.subject, msg.page, msg.err != nil, 0
	if msg.err != nil {
		m.page = page{}
		m.page.addText(warning, msg.err.Error())
	}
}

func (m *model) row() *row {
	if at := m.lists[changesTab].at; m.tab == changesTab && at < len(m.rows) {
		return &m.rows[at]
	}
	return nil
}

func (m *model) step() *parcaiv1.Step {
	if at := m.lists[historyTab].at; m.tab == historyTab && at < len(m.steps) {
		return m.steps[at]
	}
	return nil
}

func (m *model) prompt() *parcaiv1.Prompt {
	for _, prompt := range m.prompts {
		if m.tab == promptsTab && prompt.GetId() == m.chosenPrompt {
			return prompt
		}
	}
	return nil
}

func (m *model) listLength() int {
	return [tabCount]int{len(m.rows), len(m.steps), len(m.prompts)}[m.tab]
}

func (m *model) say(text string) {
	text = safe(text)
	if text != "" && !slices.Contains(m.message, text) {
		m.message = append(m.message, text)
	}
}

// report is say for what is worth reading again after the screen has closed.
func (m *model) report(text, hint string) {
	m.say(text)
	m.say(hint)
	if !slices.Contains(m.log, safe(text)) {
		m.log = append(m.log, safe(text))
	}
}

func (m *model) fail(err error) {
	m.say(err.Error())
	m.say(client.Hint(err))
}
