package inbox

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALateYesCoversOneTryOfThatPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var i Inbox
		try := func(prompt Prompt) Answer {
			answer, err := i.Ask(t.Context(), prompt)
			if err != nil {
				t.Fatal(err)
			}
			return answer
		}
		push := Prompt{Kind: Push, Project: "/p", Title: "pushes main", Exact: "a"}
		id := try(push).Missed
		push.Title = "newer words"
		if again := try(push); id == "" || again.Yes || again.Missed != id {
			t.Fatalf("the first try got the id %q, and the second %+v", id, again)
		}
		if shown, _ := i.AnswerLate(id, Answer{Yes: true}); shown.Title != push.Title {
			t.Errorf("the yes was to %q", shown.Title)
		}
		for _, other := range []Prompt{
			{Kind: Push, Project: "/p", Title: push.Title, Exact: "b"},
			{Kind: Push, Project: "/q", Title: push.Title, Exact: "a"},
		} {
			if try(other).Yes {
				t.Errorf("the yes covered %+v", other)
			}
		}
		if !try(push).Yes || try(push).Yes {
			t.Error("want a yes for the next try alone")
		}

		id = try(push).Missed
		i.AnswerLate(id, Answer{Yes: true})
		i.AnswerLate(id, Answer{})
		if try(push).Yes {
			t.Error("a no did not take the yes back")
		}
		i.AnswerLate(id, Answer{Yes: true})
		time.Sleep(Grace + time.Second)
		if _, found := i.AnswerLate(id, Answer{Yes: true}); found || try(push).Yes {
			t.Error("the yes did not lapse")
		}
		if try(Prompt{Kind: Push}).Missed != "" {
			t.Error("a prompt with an unknown consequence can be answered late")
		}
		for _, kind := range []Kind{Trust, Escalation, Host} {
			if id := try(Prompt{Kind: kind, Exact: "a"}).Missed; id != "" {
				t.Errorf("a prompt of the kind %s can be answered late", kind)
			}
		}
	})
}
