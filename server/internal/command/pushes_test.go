package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/inbox"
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
