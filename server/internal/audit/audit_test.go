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
	)
	if len(got.Notable) != 2 || got.Notable[0].ID != 2 || got.Notable[1].ID != 3 {
		t.Errorf("notable: %+v", got.Notable)
	}
	want := Summary{
		First: time.Unix(1, 0), Last: time.Unix(10, 0), Commands: 3, Run: 1, Review: 1, Ask: 1, Refused: 1, Failed: 1, Escalated: 1,
		Approved: 1, Denied: 1, Applies: 1, Undos: 1, Projects: []Count{{"/b", 2}, {`/a\xff`, 1}}, Reviews: []Count{{"safe", 1}},
		AllowedHosts: []Count{{"a.test", 1}}, RefusedHosts: []Count{{"b.test", 1}}, Secrets: []Count{{"S", 1}}, Notable: got.Notable,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestListsKeepTheGreatestAndNewest(t *testing.T) {
	var entries []store.Entry
	for i := range 150 {
		entries = append(entries, store.Entry{Project: fmt.Append(nil, min(i, 99)), Command: &store.CommandRecord{Refused: true}})
	}
	got := summarise(entries...)
	if len(got.Projects) != mostCounts || got.Projects[0] != (Count{"99", 51}) || len(got.Notable) != mostNotable || got.Notable[0].ID != 51 {
		t.Errorf("%+v, and %d notable", got.Projects, len(got.Notable))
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
