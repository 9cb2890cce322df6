package hold

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/effect"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

var yes, no = inbox.Answer{Yes: true, By: inbox.ByWatcher}, inbox.Answer{By: inbox.ByWatcher}

type sandbox struct {
	broker.Sandbox
	*Broker
	answer   func(context.Context) inbox.Answer
	diskFull error

	mu       sync.Mutex
	asked    []broker.Question
	recorded []store.EffectRecord
}

func newSandbox(t *testing.T, answer inbox.Answer) *sandbox {
	s := &sandbox{answer: func(context.Context) inbox.Answer { return answer }}
	s.Broker = New(s, &Rulings{}, t.TempDir())
	s.rulings.Begin(broker.Holder{Command: t}, Agreed{})
	return s
}

func (s *sandbox) Tell(problem.Notice) {}

func (s *sandbox) Redact(text string) string {
	return strings.ReplaceAll(text, "hunter2hunter2", "[secret]")
}

func (s *sandbox) Ask(ctx context.Context, question broker.Question) (inbox.Answer, error) {
	s.mu.Lock()
	s.asked = append(s.asked, question)
	s.mu.Unlock()
	return s.answer(ctx), nil
}

func (s *sandbox) RecordEffect(record store.EffectRecord) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorded = append(s.recorded, record)
	return s.diskFull
}

func (s *sandbox) passes(r *http.Request, secrets ...string) bool {
	return s.Hold(proxy.Outgoing{Request: r, Host: "api.test", Port: 443, Secrets: func() []string { return secrets }}) == nil
}

func (s *sandbox) deletes(path string) bool {
	return s.passes(httptest.NewRequest(http.MethodDelete, path, nil), "TOKEN")
}

func TestARetryIsNoSecondQuestion(t *testing.T) {
	for _, answer := range []inbox.Answer{yes, no, {By: inbox.ByTimeout}} {
		s := newSandbox(t, answer)
		var tries sync.WaitGroup
		for range 5 {
			tries.Go(func() {
				if s.deletes("/a") != answer.Yes {
					t.Errorf("after %+v a try goes the other way", answer)
				}
			})
		}
		tries.Wait()
		if len(s.asked) != 1 || len(s.recorded) != 5 || s.recorded[4].By != answer.By || s.recorded[4].Sent != answer.Yes {
			t.Errorf("after %+v: %d questions, and the trail has %+v", answer, len(s.asked), s.recorded)
		}
		s.deletes("/b")
		s.rulings.End(broker.Holder{Command: t})
		s.deletes("/a")
		if len(s.asked) != 3 {
			t.Errorf("after %+v: %d questions in all, want one more for another path, and one for another command", answer, len(s.asked))
		}
	}
}

func TestAnAnswerLapses(t *testing.T) {
	now, h := time.Now(), held{identity: "a", distinct: true}
	r := ruling{Answer: yes, identity: "a", until: now.Add(retrying)}
	if !r.cover(h, now.Add(retrying-1)) || !r.cover(h, now.Add(retrying+1)) || r.cover(h, now.Add(3*retrying)) {
		t.Error("want each retry to renew a yes, and a long pause to end it")
	}
}

func TestAPollingClientIsAskedAboutAgainAfterATimeout(t *testing.T) {
	s := newSandbox(t, inbox.Answer{By: inbox.ByTimeout})
	for i := range maxNoes + 1 {
		s.deletes(fmt.Sprint("/items/", i))
	}
	if len(s.asked) != maxNoes+1 {
		t.Errorf("%d questions, as if a person had said no", len(s.asked))
	}
	stands := s.rulings.Any(func(r *ruling) bool {
		h, end := held{identity: r.identity}, r.until
		return !r.cover(h, end.Add(-1)) || r.cover(h, end.Add(1))
	})
	if stands {
		t.Error("want a timeout to answer a retry, and not to be renewed by it")
	}
}

func TestThreeNoesAnswerForTheRest(t *testing.T) {
	s := newSandbox(t, no)
	for i := range 100 {
		if s.deletes(fmt.Sprint("/items/", i)) {
			t.Fatal("it was sent")
		}
	}
	s.deletes("/others/1")
	if len(s.asked) != maxNoes+1 || s.asked[0].Key != s.asked[1].Key || s.asked[0].Key == s.asked[maxNoes].Key {
		t.Errorf("the questions are %+v", s.asked)
	}
}

func TestOnlyOurCredentialIsHeld(t *testing.T) {
	s, body := newSandbox(t, no), &counter{}
	if !s.passes(httptest.NewRequest(http.MethodDelete, "/a", nil)) || !s.passes(httptest.NewRequest(http.MethodPost, "/graphql", body)) || body.read > 0 {
		t.Errorf("a request without a credential is held, or %d bytes of it are read", body.read)
	}
}

func TestNothingIsSentWithoutItsEntry(t *testing.T) {
	s := newSandbox(t, yes)
	s.diskFull = errors.New("no space")
	if s.deletes("/a") {
		t.Error("it was sent")
	}
}

func TestThePromptShowsNoPartOfASecret(t *testing.T) {
	s := newSandbox(t, no)
	s.deletes("/" + strings.Repeat("hunter2hunter2/", 100))
	prompt := s.asked[0].Prompt
	if shown := fmt.Sprint(prompt, s.asked[0].Subject, s.recorded); strings.Contains(shown, "hunt") || strings.Contains(shown, "er2") || len(prompt.Title) > 400 {
		t.Errorf("it shows %s", shown)
	}
}

// counter is an endless body.
type counter struct{ read int }

func (c *counter) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = 'A' + byte((c.read+i)%23)
	}
	c.read += len(into)
	return len(into), nil
}

const manifest = `{"versions":{"1.0.0":{}},"_attachments":{"a.tgz":{"data":"`

func tarball(source *counter, size int64) io.Reader {
	return io.MultiReader(strings.NewReader(manifest), io.LimitReader(source, size))
}

func digest(t *testing.T, body io.Reader) string {
	sum := sha256.New()
	if _, err := io.Copy(sum, body); err != nil {
		t.Error(err)
	}
	return string(sum.Sum(nil))
}

func TestAnAgreedUploadIsReadOnlyByItsHead(t *testing.T) {
	s, source := newSandbox(t, no), &counter{}
	s.rulings.Begin(broker.Holder{Command: t}, Agreed{Answer: inbox.Answer{Yes: true, By: inbox.ByCaller}, WithCommand: true, Consents: effect.Described(effect.Command{Program: "npm", Args: []string{"publish", "a.tgz"}, Read: func(string) []byte { return nil }})})
	if !s.passes(httptest.NewRequest(http.MethodPut, "/a", tarball(source, 1<<40)), "TOKEN") || source.read > effect.MaxHead {
		t.Errorf("it is refused, or %d bytes were read", source.read)
	}
	if got := s.recorded[0]; got != (store.EffectRecord{Kind: store.Publish, What: "publishes a 1.0.0 to api.test", Host: "api.test", Sent: true, By: inbox.ByCaller, WithCommand: true}) {
		t.Errorf("the trail has %+v", got)
	}
}

func TestAnUploadThatWaitedArrivesWholeInConstantMemory(t *testing.T) {
	const size = 128 << 20
	s, halfway := newSandbox(t, yes), make(chan struct{})
	s.answer = func(context.Context) inbox.Answer {
		<-halfway
		return yes
	}
	source := &counter{}
	mark := readerFunc(func([]byte) (int, error) {
		close(halfway)
		return 0, io.EOF
	})
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/a", io.MultiReader(tarball(source, size/2), mark, io.LimitReader(source, size/2)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if !s.passes(r, "TOKEN") || digest(t, r.Body) != digest(t, tarball(&counter{}, size)) {
		t.Error("it is refused, or has changed")
	}
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > size/4 {
		t.Errorf("it took %d MiB of memory", taken>>20)
	}
	if left, _ := os.ReadDir(s.spoolIn); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAClientThatGivesUpEndsItsPrompt(t *testing.T) {
	const size = 3 * effect.MaxHead
	s, waits, passed := newSandbox(t, yes), make(chan struct{}), make(chan bool)
	// Even a yes that crosses the client's leaving sends nothing.
	s.answer = func(ctx context.Context) inbox.Answer {
		close(waits)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return yes
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { passed <- s.passes(r, "TOKEN") }))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client := bufio.NewWriter(conn)
	fmt.Fprintf(client, "PUT /a HTTP/1.1\r\nHost: api.test\r\nContent-Length: %d\r\n\r\n", len(manifest)+size)
	_, _ = io.Copy(client, tarball(&counter{}, size))
	client.Flush()
	<-waits
	conn.Close()
	if <-passed || s.recorded[0].Sent || s.recorded[0].By != inbox.ByDisconnection {
		t.Errorf("it was sent, or the trail has %+v", s.recorded)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

func TestALateYesIsBoundToTheRequestAndNotToItsWords(t *testing.T) {
	exact := func(identity string, distinct bool) string {
		return held{effects: make([]effect.Effect, 1), what: "deletes", identity: identity, distinct: distinct}.question().Prompt.Exact
	}
	if exact("a", true) == exact("b", true) || exact("a", false) != "" {
		t.Error("a late yes covers another request with the same words")
	}
}
