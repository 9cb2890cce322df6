package audit

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/parcai/parcai/store"
)

func summarise(entries ...store.Entry) Summary {
	var tally Tally
	for i, entry := range entries {
		entry.ID, entry.Time = uint64(i+1), time.Unix(int64(i+1), 0)
		tally.Add(entry)
	}
	return tally.Summary()
}

func TestSummary(t *testing.T) {
	got := summarise(
		store.Entry{Project: []byte("/b"), Command: &store.CommandRecord{Verdict: "run", ExitCode: 1, Secrets: []string{"S"}}},
		store.Entry{Project: []byte("/b"), Command: &store.CommandRecord{Verdict: "ask", Refused: true, Escalated: true, ExitCode: 125}},
		store.Entry{Project: []byte("/a\xff"), Command: &store.CommandRecord{Verdict: "review", Escalated: true, Reviews: []store.ModelReview{{Result: "safe"}}}},
		store.Entry{Approval: &store.ApprovalRecord{Approved: true, By: "caller"}},
		store.Entry{Approval: &store.ApprovalRecord{Approved: true, By: "model"}},
		store.Entry{Approval: &store.ApprovalRecord{By: "timeout"}},
		store.Entry{Step: &store.StepRecord{Action: "apply"}},
		store.Entry{Step: &store.StepRecord{Action: "undo"}},
		store.Entry{Network: &store.NetworkDecision{Host: "a.test", Allowed: true, Secrets: []string{"S"}}},
		store.Entry{Network: &store.NetworkDecision{Host: "b.test"}},
		store.Entry{Project: []byte("/b"), Command: &store.CommandRecord{NotStarted: true, Escalated: true, ExitCode: 127}},
		store.Entry{Project: []byte("/b"), Command: &store.CommandRecord{Verdict: "run", ByAgent: true}},
	)
	if refused, others := got.Refusals.Entries, got.Notable.Entries; len(refused) != 1 || refused[0].ID != 2 || len(others) != 2 || others[0].ID != 3 {
		t.Errorf("refused: %+v, and notable: %+v", refused, others)
	}
	top := func(counts ...Count) Ranking { return Ranking{Counts: counts} }
	want := Summary{
		First: time.Unix(1, 0), Last: time.Unix(12, 0), Commands: 5, Run: 2, Review: 1, Ask: 1, Unjudged: 1,
		Succeeded: 1, Failed: 1, ByAgent: 1, Refused: 1, NotStarted: 1, Escalated: 1,
		Approved: 1, Denied: 1, Applies: 1, Undos: 1, Projects: top(Count{"/b", 4}, Count{`/a\xff`, 1}), Reviews: top(Count{"safe", 1}),
		AllowedHosts: top(Count{"a.test", 1}), RefusedHosts: top(Count{"b.test", 1}), Secrets: top(Count{"S", 1}),
		Refusals: got.Refusals, Notable: got.Notable,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestListsKeepTheGreatestAndNewest(t *testing.T) {
	var entries []store.Entry
	for i := range 150 {
		entries = append(entries, store.Entry{Project: fmt.Append(nil, min(i, 104)), Command: &store.CommandRecord{Refused: true}})
	}
	got := summarise(entries...)
	if top := got.Projects; len(top.Counts) != mostCounts || top.Counts[0] != (Count{"104", 46}) || top.Cut != 5 || top.CutSum != 5 {
		t.Errorf("projects: %+v", top)
	}
	if latest := got.Refusals; len(latest.Entries) != mostNotable || latest.Entries[0].ID != 51 || latest.Cut != 50 {
		t.Errorf("%d refusals, and %d cut", len(latest.Entries), latest.Cut)
	}
	page, err := Page(got, "")
	if err != nil || !strings.Contains(string(page), "and 5 more") || !strings.Contains(string(page), "Older ones left out: 50.") {
		t.Errorf("the page does not say what it cut: %v, %s", err, page)
	}
}

func TestTextStaysTextOnThePage(t *testing.T) {
	const hostile = "</pre><script src=x></script><img src=x>\u202e"
	page, err := Page(summarise(store.Entry{Project: []byte(hostile), Session: hostile, Command: &store.CommandRecord{
		Command: hostile, Findings: []string{hostile}, AnsweredBy: hostile, Intent: hostile,
		Reviews: []store.ModelReview{{Gate: hostile, Result: hostile, Reason: hostile}},
	}}), hostile)
	if err != nil {
		t.Fatal(err)
	}
	document, err := html.Parse(strings.NewReader(string(page)))
	if err != nil {
		t.Fatal(err)
	}
	var text string
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "src" || attribute.Key == "href" {
				t.Errorf("a %s loads a file", node.Data)
			}
		}
	}
	if count := strings.Count(text, `<img src=x>\u202e`); count != 12 || !strings.Contains(string(page), "default-src 'none'") {
		t.Errorf("shown %d times in %s", count, page)
	}
	if page, err := Page(Summary{}, ""); err != nil || !strings.Contains(string(page), "Nothing was recorded") {
		t.Errorf("an empty period: %v, %s", err, page)
	}
}

func TestManyDeletionsHideNoOtherEffect(t *testing.T) {
	effect := func(kind store.EffectKind, sent bool) store.Entry {
		return store.Entry{Effect: &store.EffectRecord{Kind: kind, Sent: sent, What: "does <b>\x1b[2J"}}
	}
	entries := []store.Entry{effect(store.Push, true), effect(store.Publish, true), effect(store.Publish, false)}
	for range 150 {
		entries = append(entries, effect(store.Delete, true))
	}
	got := summarise(entries...)
	if got.Pushed.Count() != 1 || got.Published.Count() != 1 || got.NotSent.Count() != 1 || got.Deleted.Count() != 150 || got.Deleted.Cut != 50 {
		t.Errorf("got %+v", got)
	}
	page, err := Page(got, "")
	if shown := strings.Count(string(page), `does &lt;b&gt;\x1b[2J`); err != nil || shown != 103 {
		t.Errorf("the page shows %d of them as text: %v", shown, err)
	}
}

func TestADeletionThatTheServerTurnedDownIsNotCounted(t *testing.T) {
	var tally Tally
	tally.Add(store.Entry{Effect: &store.EffectRecord{Kind: store.Delete, What: "deletes the tag v1 on origin", Sent: true}})
	tally.Add(store.Entry{Effect: &store.EffectRecord{Kind: store.Delete, What: "deletes the tag v1 on origin", By: store.ByServer}})
	if sum := tally.Summary(); sum.Deleted.Count() != 0 || sum.NotSent.Count() != 1 {
		t.Errorf("%d deleted, and %d not sent", sum.Deleted.Count(), sum.NotSent.Count())
	}
}
