package tui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func changed(paths ...string) (changes []*parcaiv1.Change) {
	for _, path := range paths {
		change := &parcaiv1.Change{Path: []byte(path), Kind: parcaiv1.ChangeKind_CHANGE_KIND_MODIFIED, Revision: "1"}
		if strings.HasPrefix(path, "node_modules/") {
			change.Ignored, change.FoldedInto = true, []byte("node_modules/")
		}
		if strings.HasPrefix(path, ".git/") {
			change.GitFolder = []byte(".git")
		}
		if strings.Contains(path, "hooks/") || path == ".envrc" {
			change.Held = "the host runs it"
		}
		changes = append(changes, change)
	}
	return changes
}

// list gives the model a status, and the page that it then asks for. No command is ever run.
func list(m *model, changes []*parcaiv1.Change) *model {
	m.Update(statusMsg{status: &parcaiv1.StatusResponse{Project: []byte("/p"), Changes: inTreeOrder(changes)}})
	m.Update(pageMsg{subject: m.wanted})
	return m
}

func opened(paths ...string) *model { return list(newModel(&daemon{}), changed(paths...)) }

func press(m *model, keys string) {
	for _, key := range keys {
		m.Update(tea.KeyPressMsg{Code: key, Text: string(key)})
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestTree(t *testing.T) {
	m := opened("a.go", "a/b/c/x", "a/b/c/y", "node_modules/p/1", "node_modules/p/2", ".git/index", ".git/hooks/pre-push", "../out/1", "../other")
	var got []string
	for _, r := range m.rows {
		got = append(got, fmt.Sprint(r.depth, " ", strings.Join(strings.Fields(ansi.Strip(drawRow(r, 40))), " ")))
	}
	wantLines(t, got, "0 M ../other", "0 ▾ ../out/", "1 M 1", "0 G .git/ git", "1 M hooks/pre-push held",
		"0 ▾ a/b/c/", "1 M x", "1 M y", "0 M a.go", "0 ▸ node_modules/ ignored")
}

func TestTheCursorStaysOnItsFile(t *testing.T) {
	m := opened("b", "c")
	press(m, "j")
	if got := list(m, changed("a", "b", "c")).row().path; got != "c" {
		t.Errorf("the cursor is on %s", got)
	}
}

func TestARenameIsTakenWhole(t *testing.T) {
	changes := changed("new", "old", "other")
	changes[0].RenamedFrom, changes[1].RenamedTo = []byte("old"), []byte("new")
	m := list(newModel(&daemon{}), changes)
	press(m, "d")
	wantLines(t, []string{fmt.Sprintf("%s", m.question.action.shown.paths)}, "[/p/new /p/old]")
}

func TestNothingIsOfferedBeforeItIsShown(t *testing.T) {
	m := opened("a", "b")
	press(m, "jay")
	if m.busy {
		t.Error("b was applied while a's patch was on the screen")
	}
}

func TestAChangeWithdrawsItsQuestionAndItsMark(t *testing.T) {
	m := opened("a")
	press(m, "a")
	newer := changed("a")
	newer[0].Revision = "2"
	press(list(m, newer), "y")
	if m.busy {
		t.Error("the yes was taken for a newer version")
	}
	press(m, " ")
	if len(m.marked) != 1 || len(list(m, changed("a")).marked) != 0 {
		t.Errorf("marked: %v", m.marked)
	}
}

func TestAHeldFileNeedsItsOwnYes(t *testing.T) {
	m := opened(".envrc", "a")
	press(m, "A")
	if m.question.action.apply.GetIncludeHeld() {
		t.Error("applying everything takes the held file")
	}
	press(m, "nay")
	if m.busy {
		t.Error("the usual yes took it")
	}
	press(m, "a")
	request := m.question.action.apply
	press(m, "Y")
	if !m.busy || !request.GetIncludeHeld() {
		t.Error("its own yes did not take it")
	}
}

func TestNoKeyForSomethingElseAnswersAPrompt(t *testing.T) {
	first, second := &parcaiv1.Prompt{Id: "first"}, &parcaiv1.Prompt{Id: "second"}
	m := opened()
	m.Update(first)
	m.Update(second)
	press(m, "aY")
	press(m, "3ay")
	press(m, "a")
	m.Update(&parcaiv1.PromptClosed{Id: "first"})
	press(m, "YaY")
	if m.busy {
		t.Fatal("a prompt was answered")
	}
	press(m, "ja")
	if answer := m.question.action.answer; answer.GetId() != "second" || !answer.GetYes() || answer.GetRemember() {
		t.Errorf("the answer would be %v", answer)
	}
}

func TestAlwaysIsOnlyForAPromptThatOffersIt(t *testing.T) {
	if q := aboutPrompt("w", &parcaiv1.Prompt{}); q != nil {
		t.Errorf("it asks %q", q.text)
	}
	if q := aboutPrompt("w", &parcaiv1.Prompt{Always: "add it"}); !q.action.answer.GetAlways() || q.yes != graveYes {
		t.Errorf("%s would answer %v", q.yes, q.action.answer)
	}
}

func TestUndoNamesTheStepThatWasChosen(t *testing.T) {
	m := opened()
	press(m, "2")
	m.Update(stepsMsg{steps: []*parcaiv1.Step{{Id: 2}, {Id: 1}}})
	m.Update(stepsMsg{steps: []*parcaiv1.Step{{Id: 3}, {Id: 2}, {Id: 1}}})
	press(m, "u")
	if got := m.question.action.undo.GetStep(); got != 2 {
		t.Errorf("it would undo step %d", got)
	}
}

func TestApplyingEverythingSaysWhatStays(t *testing.T) {
	changes := changed(".envrc", "a", "b")
	changes[1].Conflict = true
	m := list(newModel(&daemon{}), changes)
	press(m, "A")
	wantLines(t, []string{m.question.text}, "Apply everything (3 changes)? This leaves 1 held change and 1 conflict staged.")
}

func TestAStepOfOneChangeNamesIt(t *testing.T) {
	step := &parcaiv1.Step{Kind: parcaiv1.StepKind_STEP_KIND_DISCARD, Count: 1, Paths: [][]byte{[]byte("a")}}
	wantLines(t, []string{stepText(step)}, "discard: a")
}

func TestSideBySide(t *testing.T) {
	var p page
	p.addHunks("a", [][]byte{[]byte("@@ -4,4 +4,3 @@\n same\n--- mine\n-too\n+++ theirs\n end\n")})
	var got []string
	for _, l := range sideBySide(p.lines)[1:] {
		got = append(got, fmt.Sprintf("%d %s|%d %s", l.number, l.text, l.right.number, l.right.text))
	}
	wantLines(t, got, "4 same|4 same", "5 -- mine|5 ++ theirs", "6 too|0 ", "7 end|6 end")
}

func TestHighlightingKeepsTheText(t *testing.T) {
	const text = `if f("a\"b", 12) { return 'é' } // done # -- "`
	for _, l := range languages {
		parts, joined := tokens(strings.Fields(l.suffixes)[0], text), ""
		for _, part := range parts {
			joined += part.Value
		}
		if joined != text || len(parts) < 3 {
			t.Errorf("%s: %v", l.suffixes, parts)
		}
	}
}

func TestEveryScreenFitsAndStaysText(t *testing.T) {
	hostile := "\x1b]0;x\a\r\u202e\xff" + strings.Repeat("漢", 90)
	for _, size := range [][2]int{{80, 24}, {minWidth, minHeight}, {131, 50}} {
		m := opened(hostile+"/"+hostile+".go", "z")
		m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
		m.Update(stepsMsg{steps: []*parcaiv1.Step{{Id: 1, Label: hostile}}})
		m.Update(&parcaiv1.Prompt{Id: "p", Title: hostile, Question: hostile, Command: []string{hostile}})
		for _, key := range "jan" + "llllh?x/" + "\r2un3a" {
			var p page
			p.addHunks("a.go", [][]byte{[]byte("@@ -1 +1 @@\n-\t" + hostile + "\n+" + hostile + "\n")})
			p.lines = append(p.lines, sideBySide(p.lines)...)
			if m.tab != promptsTab {
				m.Update(pageMsg{subject: m.wanted, page: p})
			}
			if key == '\r' {
				m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
			} else {
				press(m, string(key))
			}
			lines := m.draw()
			for _, line := range lines {
				if len(lines) != size[1] || ansi.StringWidth(line) != size[0] || strings.ContainsAny(line, "\a\r\t\n\u202e") || strings.Contains(line, "\x1b]") {
					t.Fatalf("at %v after %c, %d lines with %q", size, key, len(lines), line)
				}
			}
		}
	}
}

func TestAnyKeysInAnyOrder(t *testing.T) {
	const keys = "jkgGJKlhnp 123adAurmty?/"
	random := rand.New(rand.NewPCG(1, 2))
	m := opened()
	for i := range 2000 {
		switch random.IntN(20) {
		case 0:
			list(m, changed("a/b", "a/c/d", "e", ".git/hooks/x", "node_modules/f")[:random.IntN(6)])
		case 1:
			m.Update(stepsMsg{steps: []*parcaiv1.Step{{Id: 2}, {Id: 1}}[:random.IntN(3)]})
		case 2:
			var p page
			p.addHunks("a", slices.Repeat([][]byte{[]byte("@@ -1 +1 @@\n-a\n+b\n")}, random.IntN(12)))
			m.Update(pageMsg{subject: m.wanted, page: p})
		case 3:
			m.Update(doneMsg{})
			m.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
		default:
			press(m, string(keys[random.IntN(len(keys))]))
		}
		if i%10 == 0 && len(m.draw()) != m.height {
			t.Fatalf("the screen is %q", m.draw())
		}
	}
}

func TestALongLineIsShownWhole(t *testing.T) {
	text, shown := strings.Repeat("漢 x", 50)+"; hidden", ""
	for _, l := range wrap([]line{{cell: cell{added, 1, text}}}, 31) {
		if drawn := ansi.Strip(theme{}.drawCell(l.cell, "", 31)); !strings.Contains(drawn, l.text) {
			t.Errorf("%q is drawn as %q", l.text, drawn)
		}
		shown += l.text
	}
	wantLines(t, []string{shown}, text)
}

func BenchmarkFiftyThousandChanges(b *testing.B) {
	var paths []string
	for i := range 50_000 {
		paths = append(paths, fmt.Sprintf("src/%d/%d.go", i/100, i))
	}
	m := opened(paths...)
	b.Run("key", func(b *testing.B) {
		for b.Loop() {
			press(m, "j")
			m.View()
		}
	})
	b.Run("status", func(b *testing.B) {
		for b.Loop() {
			list(m, m.status.GetChanges())
		}
	})
}
