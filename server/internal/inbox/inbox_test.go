package inbox

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func ask(t *testing.T, ctx context.Context, i *Inbox, prompt Prompt, callers ...*Party) *Answer { //nolint:revive // t comes first in a test's helper.
	answer := &Answer{}
	go func() {
		var err error
		if *answer, err = i.Ask(ctx, prompt, callers...); err != nil {
			t.Error(err)
		}
	}()
	synctest.Wait()
	return answer
}

func TestTheFirstAnswerWinsAndOthersAreTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := &Inbox{}
		caller, stranger := i.Caller(), i.Caller()
		answer := ask(t, t.Context(), i, Prompt{Kind: Command, Remember: "this"}, caller)
		late := i.Watcher()
		id := late.Take()[0].Prompt.ID
		if _, err := i.Answer(id, Answer{Yes: true}, stranger); err == nil {
			t.Error("another command's caller answered")
		}
		if _, err := i.Answer(id, Answer{Yes: true, Remember: true, By: ByWatcher}, nil); err != nil {
			t.Fatal(err)
		}
		if _, err := i.Answer(id, Answer{By: ByCaller}, caller); err == nil {
			t.Error("a second answer was taken")
		}
		synctest.Wait()
		if *answer != (Answer{Yes: true, Remember: true, By: ByWatcher}) {
			t.Errorf("got %+v", *answer)
		}
		if events := caller.Take(); len(events) != 2 || *events[1].Answer != *answer {
			t.Errorf("the caller heard %+v", events)
		}
	})
}

func TestEveryOtherEndIsANo(t *testing.T) {
	for name, c := range map[string]struct {
		end func(*Inbox, *Party, context.CancelFunc)
		by  string
	}{
		"time-out":            {func(*Inbox, *Party, context.CancelFunc) { time.Sleep(Patience) }, ByTimeout},
		"the watcher leaves":  {func(_ *Inbox, p *Party, _ context.CancelFunc) { p.Leave() }, ByDisconnection},
		"the command is gone": {func(_ *Inbox, _ *Party, cancel context.CancelFunc) { cancel() }, ByDisconnection},
		"the daemon stops":    {func(i *Inbox, _ *Party, _ context.CancelFunc) { i.Close() }, ByDisconnection},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				i := &Inbox{}
				watcher := i.Watcher()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				answer := ask(t, ctx, i, Prompt{Kind: Command, Patience: Patience})
				c.end(i, watcher, cancel)
				synctest.Wait()
				if *answer != (Answer{By: c.by}) || len(i.Waiting()) > 0 {
					t.Errorf("got %+v, with %d waiting", *answer, len(i.Waiting()))
				}
			})
		})
	}
}

func TestTrustIsForTheCallerAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := &Inbox{}
		watcher, caller := i.Watcher(), i.Caller()
		if answer, _ := i.Ask(t.Context(), Prompt{Kind: Trust}); answer.By != ByNobody {
			t.Errorf("got %+v", answer)
		}
		ask(t, t.Context(), i, Prompt{Kind: Trust}, caller)
		if _, err := i.Answer(caller.Take()[0].Prompt.ID, Answer{Yes: true}, nil); err == nil || len(watcher.Take())+len(i.Waiting()) > 0 {
			t.Error("a watcher could answer")
		}
	})
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := &Inbox{}
		stuck := i.Watcher()
		for range 10 * MaxPending {
			_, _ = i.Ask(t.Context(), Prompt{Kind: Host, Patience: time.Second})
		}
		if queued := len(stuck.Take()); queued > 2*MaxPending {
			t.Errorf("%d events wait for a watcher that does not read", queued)
		}
		for range MaxPending {
			ask(t, t.Context(), i, Prompt{Kind: Host})
		}
		if answer, err := i.Ask(t.Context(), Prompt{Kind: Host}); err == nil || answer.Yes {
			t.Errorf("past the limit: %+v, %v", answer, err)
		}
	})
}
