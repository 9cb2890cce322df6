package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/review"
	"github.com/parcai/parcai/server/internal/session"
)

func TestAYesCoversOnlyThePushesThatItsPromptShowed(t *testing.T) {
	const force = "git push -f origin main"
	var crowd strings.Builder
	for i := range 30 {
		fmt.Fprintf(&crowd, "git push origin b%d; ", i)
	}
	for script, want := range map[string]bool{force: true, crowd.String() + force: false, "ssh h " + force: false} {
		report := risk.Analyze(risk.Request{Script: &script, Dir: "/app"})
		found := report.Commands[len(report.Commands)-1]
		if got := standsFor(inbox.ByWatcher, found, report.Commands, report.Findings); got != want || strings.Join(found.Argv, " ") != force {
			t.Errorf("%s: got %t for %q", script, got, found.Argv)
		}
	}
}

func TestADialogsYesCoversNoPushThatDrops(t *testing.T) {
	script := "git push -f origin main"
	report := risk.Analyze(risk.Request{Script: &script, Dir: "/app"})
	for by, want := range map[string]int{inbox.ByWatcher: 1, inbox.ByDialog: 0, inbox.ByFlag: 0} {
		c := &Command{gate: judgement{found: report.Commands, answer: inbox.Answer{Yes: true, By: by}}}
		c.Script, c.gate.ruling.Person, c.gate.ruling.Findings = &script, true, report.Findings
		if got := c.agreedPushes(&session.Attempt{}); len(got) != want {
			t.Errorf("a yes by %s covers %+v", by, got)
		}
	}
}

func TestALateYesIsBoundToTheConsequence(t *testing.T) {
	exact := func(change func(*judgement)) string {
		var g judgement
		g.ruling.Findings = []risk.Finding{{Verdict: risk.Review, Message: "this deletes /a"}}
		g.circumstances.Review = &review.Answer{Result: review.Unreachable}
		change(&g)
		return g.exact()
	}
	first := exact(func(*judgement) {})
	if exact(func(g *judgement) { g.ruling.Findings[0].Details = []string{"3 files"} }) != first {
		t.Error("a count of files makes it another")
	}
	for name, change := range map[string]func(*judgement){
		"a further finding": func(g *judgement) {
			g.ruling.Findings = append(g.ruling.Findings, risk.Finding{Message: "this deletes /b"})
		},
		"a graver finding": func(g *judgement) { g.ruling.Findings[0].Verdict = risk.Ask },
		"another lease":    func(g *judgement) { g.drops = []string{"drops e77af27"} },
		"unsafe":           func(g *judgement) { g.circumstances.Review.Result = review.Unsafe },
	} {
		if exact(change) == first {
			t.Errorf("the yes covers %s", name)
		}
	}
}
