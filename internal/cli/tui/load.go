package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// maxDiffed is the most changes of a folder whose patch is shown.
const maxDiffed = 200

// A subject is what the cursor is on. Its version changes when it does.
type subject struct{ name, version string }

func (m *model) subject() subject {
	if r := m.row(); r != nil {
		return subject{"path " + r.path, digest(m.selectRow(r).changes)}
	}
	if step := m.step(); step != nil {
		return subject{fmt.Sprint("step ", step.GetId()), fmt.Sprint(step.GetUndoneBy(), step.GetCount())}
	}
	if prompt := m.prompt(); prompt != nil {
		return subject{"prompt " + prompt.GetId(), fmt.Sprint(m.pageWidth())}
	}
	return subject{}
}

// load asks for whatever is out of date. Each kind has one call at a time, so a flood of events or keys piles up none.
func (m *model) load() tea.Cmd {
	var commands []tea.Cmd
	d := m.daemon
	if m.statusLoad.begin() {
		commands = append(commands, func() tea.Msg {
			status, err := d.status(nil)
			inTreeOrder(status.GetChanges())
			return statusMsg{status, err}
		})
	}
	if m.tab == historyTab && m.stepsLoad.begin() {
		commands = append(commands, func() tea.Msg {
			steps, err := d.steps()
			return stepsMsg{steps, err}
		})
	}
	return tea.Batch(append(commands, m.loadPage())...)
}

func (m *model) loadPage() tea.Cmd {
	d, wanted := m.daemon, m.wanted
	switch r, step := m.row(), m.step(); {
	case wanted == m.shown:
	case r == nil && step == nil:
		m.showPage(pageMsg{subject: wanted, page: promptPage(m.prompt(), m.pageWidth()-1)})
	case m.pageLoading:
	case r != nil:
		m.pageLoading = true
		chosen, selected, folders := *r, m.selectRow(r), m.status.GetGitFolders()
		return func() tea.Msg {
			p, err := d.changePage(chosen, selected, folders)
			return pageMsg{wanted, p, err}
		}
	default:
		m.pageLoading = true
		return func() tea.Msg {
			var p page
			patch, err := d.show(step.GetId())
			p.addText(plain, render.ShowHeader(step))
			p.addPatch("", patch)
			return pageMsg{wanted, p, err}
		}
	}
	return nil
}

func (d *daemon) changePage(r row, s selection, folders []*parcaiv1.GitFolder) (p page, err error) {
	if r.git {
		return gitPage(r.path, folders), nil
	}
	if r.folder && r.ignored {
		p.addText(warning, "Git ignores this folder, which has "+render.Count(len(s.changes), "change")+". Applying everything takes them too.")
		return p, nil
	}
	if r.folder {
		p.addText(plain, strings.Replace(render.Status(&parcaiv1.StatusResponse{Changes: s.changes, GitFolders: folders}, false), " (--all lists them)", "", 1)+"\n")
		if s.count(func(c *parcaiv1.Change) bool { return !c.GetIgnored() }) > maxDiffed {
			p.addText(plain, "Choose a file to see its patch.")
			return p, nil
		}
	} else {
		p.addText(warning, notes(r.changes[0]))
	}
	if !r.folder && len(s.changes) == 1 && (r.anyConflicts || r.changes[0].GetKind() == parcaiv1.ChangeKind_CHANGE_KIND_MODIFIED) {
		hunks, err := rpc.Hunks(d.ctx, d.api, &parcaiv1.GetHunksRequest{Target: d.target, Path: s.paths[0]})
		if err != nil || len(hunks) > 0 {
			start := len(p.lines)
			p.addHunks(r.path, hunks)
			if r.anyConflicts {
				heading := line{cell: cell{kind: fileName, text: "Yours"}, right: &cell{kind: fileName, text: "With the sandbox's edit"}}
				p.lines = slices.Insert(sideBySide(p.lines), start, heading)
			}
			return p, err
		}
	}
	patch, err := d.diff(s.paths, r.folder)
	p.addPatch(r.path, patch)
	return p, err
}

func gitPage(path string, folders []*parcaiv1.GitFolder) (p page) {
	for _, folder := range folders {
		if string(folder.GetPath()) != path {
			continue
		}
		p.addText(plain, folder.GetSummary())
		for _, change := range folder.GetChanges() {
			p.addText(fileName, "\n"+termsafe.Line(string(change.GetText())))
			for _, commit := range change.GetCommits() {
				p.addText(plain, fmt.Sprintf("+ %.7s %s", commit.GetId(), termsafe.Line(string(commit.GetSubject()))))
			}
			for _, commit := range change.GetDropped() {
				p.addText(warning, fmt.Sprintf("- %.7s %s", commit.GetId(), termsafe.Line(string(commit.GetSubject()))))
			}
		}
	}
	return p
}

// notes is what a file's patch does not tell.
func notes(change *parcaiv1.Change) (text string) {
	if isHeld(change) {
		text += "Held: " + change.GetHeld() + "\n"
	}
	if change.GetConflict() {
		text += "Conflict: this was changed on the host too\n"
	}
	if change.GetUnrecoverable() {
		text += "Git could not restore this\n"
	}
	if change.GetType() == parcaiv1.FileType_FILE_TYPE_FOLDER {
		text += "This is a folder, which has no patch\n"
	}
	if change.GetMerged() {
		text += "Merged with your edit\n"
	}
	return text
}

func promptPage(prompt *parcaiv1.Prompt, width int) (p page) {
	if prompt != nil {
		p.addText(warning, termsafe.Line(prompt.GetTitle()))
		for _, detail := range prompt.GetDetails() {
			p.addText(plain, ansi.Wrap(safe(detail), width, ""))
		}
		p.addText(plain, "\n"+render.Command(prompt.GetCommand(), width)+"\n"+ansi.Wrap(render.PromptHeading(prompt), width, ""))
	}
	return p
}
