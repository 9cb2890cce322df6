package command

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/testkit"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(testkit.Unprivileged(m))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRunner has real sessions and sandboxes, and a project with one file.
func newRunner(t *testing.T) (*Runner, Target) {
	r := &Runner{Dir: statedir.Dir(testkit.TempDir(t)), Homes: []string{os.Getenv("HOME")}}
	must(t, r.Dir.Create())
	var err error
	r.Store, err = store.Open(r.Dir.Join("db"), time.Second)
	must(t, err)
	r.Sessions, err = session.NewManager(r.Dir.Join("sessions"), r.Store, zap.NewNop(), time.Hour)
	must(t, err)
	t.Cleanup(func() { r.Sessions.Stop(); r.Store.Close() })
	project := testkit.TempDir(t)
	must(t, os.WriteFile(filepath.Join(project, "decoy"), []byte("kept\n"), 0o644))
	return r, Target{Cwd: project, Project: project, Home: r.Homes[0], Session: session.DefaultName}
}

func resolve(t *testing.T, r *Runner, request Request, script string) *Command {
	t.Helper()
	request.Script, request.Shell, request.Environ = &script, "sh", []string{"PATH=/usr/bin:/bin"}
	request.Command.Stdout, request.Command.Umask = io.Discard, 0o022
	c, _, err := r.Resolve(t.Context(), request)
	must(t, err)
	return c
}

func runToEnd(t *testing.T, c *Command) session.Result {
	t.Helper()
	must(t, c.Start(t.Context()))
	ended, err := c.Wait(t.Context())
	must(t, err)
	result, err := c.Finish(ended, nil)
	must(t, err)
	c.Record(ended.Code, false)
	return result
}

func lastRecord(t *testing.T, r *Runner) (last *store.CommandRecord) {
	must(t, r.Store.Read(t.Context(), store.Query{}, func(page []store.Entry) error {
		for _, entry := range page {
			last = cmp.Or(entry.Command, last)
		}
		return nil
	}))
	return last
}

// agree says yes to every prompt, after a call of meanwhile, and counts them.
func agree(t *testing.T, r *Runner, meanwhile func()) *atomic.Int32 {
	watcher, asked := r.Sessions.Inbox.Watcher(), &atomic.Int32{}
	go func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case <-watcher.News:
			}
			for _, event := range watcher.Take() {
				if event.Answer == nil {
					asked.Add(1)
					meanwhile()
					_, _ = r.Sessions.Inbox.Answer(event.Prompt.ID, inbox.Answer{Yes: true, By: inbox.ByWatcher}, nil)
				}
			}
		}
	}()
	return asked
}

func TestACommandIsAppliedAndRecorded(t *testing.T) {
	r, target := newRunner(t)
	result := runToEnd(t, resolve(t, r, Request{Target: target, Flags: policy.Flags{Mode: policy.Apply}}, "echo new >made; exit 3"))
	if made, _ := os.ReadFile(filepath.Join(target.Project, "made")); string(made) != "new\n" || result.Outcome.Step == nil {
		t.Errorf("the host has %q after %+v", made, result)
	}
	if record := lastRecord(t, r); record.ExitCode != 3 || !record.Started() || record.Verdict != "run" {
		t.Errorf("recorded %+v", record)
	}
}

func TestWithNobodyToAskAGraveCommandIsRefused(t *testing.T) {
	r, target := newRunner(t)
	c := resolve(t, r, Request{Target: target}, "rm -rf .")
	_, refused := Explain(c.Start(t.Context()))
	c.Record(0, refused)
	if record := lastRecord(t, r); !refused || record.ExitCode != ExitRefused || record.AnsweredBy != inbox.ByNobody {
		t.Errorf("refused: %v, recorded %+v", refused, record)
	}
	if r.Sessions.Find(target.Project, target.Session).Info().ForReview {
		t.Error("a command that never ran has claimed the clone")
	}
}

func TestAPromptLeavesTheSessionFree(t *testing.T) {
	r, target := newRunner(t)
	asked := agree(t, r, func() {
		if err := r.Sessions.Find(target.Project, target.Session).Stop(t.Context()); err != nil {
			t.Error(err)
		}
	})
	must(t, os.WriteFile(filepath.Join(target.Project, "file"), nil, 0o644))
	result := runToEnd(t, resolve(t, r, Request{Target: target}, "rm -rf ./*; rm -rf ."))
	if asked.Load() != 1 || result.Step == 0 {
		t.Errorf("%d prompts, and step %d", asked.Load(), result.Step)
	}
}

func TestACommandThatChangesUnderEveryPromptIsRefused(t *testing.T) {
	r, target := newRunner(t)
	lines := "rm -rf .\n"
	rewrite := func() {
		lines += "rm -f other\n"
		if err := os.WriteFile(filepath.Join(target.Project, "clean.sh"), []byte(lines), 0o644); err != nil {
			t.Error(err)
		}
	}
	rewrite()
	asked := agree(t, r, rewrite)
	words, refused := Explain(resolve(t, r, Request{Target: target}, "sh clean.sh").Start(t.Context()))
	if !refused || asked.Load() != 4 || !strings.Contains(words[0].Message, "changed each time") {
		t.Errorf("after %d prompts: %v", asked.Load(), words)
	}
}

func TestMaskingHoldsForACommandResolvedBeforeItBegan(t *testing.T) {
	r, target := newRunner(t)
	const token = "made-up-0123456789-value"
	must(t, os.WriteFile(filepath.Join(target.Project, ".env"), []byte("API_TOKEN="+token+"\n"), 0o644))
	early := resolve(t, r, Request{Target: target}, "cat .env")
	var shown bytes.Buffer
	early.Command.Stdout = &shown
	runToEnd(t, resolve(t, r, Request{Target: target, Flags: policy.Flags{Secrets: true}}, "true"))
	runToEnd(t, early)
	if !strings.HasPrefix(shown.String(), "API_TOKEN=") || strings.Contains(shown.String(), token) {
		t.Errorf("it read %q", &shown)
	}
}

func TestTheFlagsThatExcludeEscalation(t *testing.T) {
	paths := []string{"/data"}
	for name, flags := range map[string]policy.Flags{
		"--allow": {Allow: paths}, "--rw": {RW: paths}, "--deny": {Deny: paths}, "--no-network": {NoNetwork: true}, "--secrets": {Secrets: true},
		"--apply": {Mode: policy.Apply}, "--discard": {Mode: policy.Discard}, "--in-place": {Mode: policy.InPlace}, "--backend": {Backend: "auto"},
		"": {Env: []string{"A=b"}, Verbose: true},
	} {
		request := Request{Request: session.Request{Script: new("true"), Escalate: true}, Flags: flags}
		if err := request.CheckEscalation(); (err == nil) != (name == "") || !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
