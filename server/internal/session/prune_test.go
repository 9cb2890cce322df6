package session

import (
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/history/timeline"
)

func TestPruningKeepsRecentStepsAndConversations(t *testing.T) {
	now := time.Now()
	recent, old := []timeline.Step{{ID: 7, Time: now.Add(-13 * day)}}, []timeline.Step{{ID: 7, Time: now.Add(-15 * day)}}
	for _, c := range []struct {
		left        remains
		options     PruneOptions
		kept, loses string
	}{
		{left: remains{}},
		{left: remains{steps: recent}, kept: "--history"},
		{left: remains{steps: old, secrets: true}, loses: "its history up to step 7; the effect of an earlier --secrets"},
		{left: remains{steps: recent, conversations: true}, options: PruneOptions{History: true}, kept: "--conversations"},
		{left: remains{steps: recent, conversations: true}, options: PruneOptions{Conversations: true}, kept: "--history"},
		{left: remains{conversations: true}, options: PruneOptions{Conversations: true}, loses: "an agent's conversations"},
	} {
		kept, loses := c.left.judge(c.options, now)
		if (kept == "") != (c.kept == "") || !strings.Contains(kept, c.kept) || strings.Join(loses, "; ") != c.loses {
			t.Errorf("%+v: kept for %q, loses %q", c, kept, loses)
		}
	}
}
